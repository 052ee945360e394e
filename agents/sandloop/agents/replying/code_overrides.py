"""AutoGen's two older methods for running code, which programs override to vet it or move it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ...code_blocks import CodeBlock
from ..chatting.scene import scene_of
from ..errors import RequirementError
from ..forms import invoke, override_of

if TYPE_CHECKING:
    from ..conversable import ConversableAgent


async def run_blocks(agent: "ConversableAgent", blocks: list[CodeBlock]) -> tuple[int, str]:
    """The exit code and the output."""
    if not (override_of(agent, "execute_code_blocks") or override_of(agent, "run_code")):
        return await _run(agent, blocks)
    pairs = [(block.language, block.code) for block in blocks]
    exit_code, output = await invoke(agent, "execute_code_blocks", pairs)
    return exit_code, output


async def execute_code_blocks(
    agent: "ConversableAgent", /, code_blocks: Iterable[tuple[str, str]]
) -> tuple[int, str]:
    """Run each (language, code), up to the first failure. Gives the exit code and the output."""
    exit_code, output = 0, ""
    for language, code in code_blocks:
        exit_code, logs, _ = await invoke(agent, "run_code", code, lang=language or "python")
        output += "\n" + logs.removeprefix("\n")
        if exit_code:
            break
    return exit_code, output


async def run_code(
    agent: "ConversableAgent", /, code: str, lang: str = "python"
) -> tuple[int, str, Any]:
    """Run one block. Gives the exit code, the output, and None where AutoGen names an image."""
    return *await _run(agent, [CodeBlock(code, lang)]), None


async def _run(agent: "ConversableAgent", blocks: list[CodeBlock]) -> tuple[int, str]:
    if agent._code_runner is None:
        raise RequirementError(f"{agent.name} runs no code. Give it a `code_execution_config`.")
    result = await agent._code_runner.run(blocks, agent.name, scene_of(agent))
    return result.exit_code, result.output
