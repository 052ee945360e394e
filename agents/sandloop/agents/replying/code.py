"""The step of a reply that runs the code in the messages received."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Any

from sandloop_executor.errors import ConfigurationError

from ...code_blocks import CodeBlock
from ...models import text_of
from ...prompting import Prompts
from ..chatting.lifetime import Lifetime, lifetime
from ..chatting.messages import execution_report, is_execution_report
from ..chatting.scene import Scene, scene_of
from ..declining import DECLINES, Said, not_declined
from ..errors import ArgumentError
from ..protocols import Agent, Message
from .chain import Outcome, messages_for
from .code_overrides import run_blocks

if TYPE_CHECKING:
    from ...coding import CodeResult
    from ..conversable import ConversableAgent

_SAME_FAILURE = Prompts(__file__)("same_failure")


class CodeRunner:
    """An agent's executor. Its sandbox is open while any chat that has used it is under way."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        from ... import coding

        self._reach = config.get("last_n_messages", "auto")
        if self._reach != "auto" and not (type(self._reach) is int and self._reach >= 0):
            raise ConfigurationError(
                f'`last_n_messages` must be "auto" or a whole number, not {self._reach!r}.'
            )
        self.executor = coding.executor_for(config)
        self._holders: set[Lifetime] = set()
        self._scanned: tuple[Message | None, list[CodeBlock]] = None, []
        """Where the last search began, and what it found. A group asks before every turn."""

    def blocks_in(self, message: Message) -> list[CodeBlock]:
        if is_execution_report(message) or not (text := text_of(message)):
            return []
        return list(self.executor.code_extractor.extract_code_blocks(text))

    def waiting(self, messages: list[Message]) -> list[CodeBlock]:
        """The blocks of the newest message that has any, unless since run or declined."""
        blocks = self._newest_code(self._in_reach(messages))
        if blocks and any(DECLINES in message for message in self._in_reach(messages)):
            heard = [
                Said(it.get("name", ""), text_of(it), DECLINES in it)
                for it in self._in_reach(messages)
            ]
            return not_declined(blocks, heard[::-1])
        if not self.looks_back:
            self._scanned = (messages[-1] if messages else None), blocks
        return blocks

    @property
    def looks_back(self) -> bool:
        """Whether it may run code from before its agent's last turn."""
        return bool(self._reach != "auto")

    def _in_reach(self, messages: list[Message]) -> Iterable[Message]:
        """Newest first."""
        if self.looks_back:
            return islice(reversed(messages), self._reach)
        return takewhile(lambda it: it.get("role", "user") == "user", reversed(messages))

    def _newest_code(self, newest_first: Iterable[Message]) -> list[CodeBlock]:
        for message in newest_first:
            if message is self._scanned[0]:
                return self._scanned[1]
            if is_execution_report(message):
                break
            if blocks := self.blocks_in(message):
                return blocks
        return []

    async def run(self, blocks: list[CodeBlock], source: str, scene: Scene) -> "CodeResult":
        from ... import coding

        async with lifetime() as holder:
            self._holders.add(holder)
            holder.at_end(self, partial(self._let_go, holder))
            return await coding.run_blocks(self.executor, blocks, source=source, emit=scene.emit)

    async def _let_go(self, holder: Lifetime) -> None:
        from ... import coding

        self._holders.remove(holder)
        if not self._holders:
            await coding.release(self.executor)


def runner_for(config: object) -> CodeRunner | None:
    if config is None or config is False:
        return None
    if not (config is True or isinstance(config, Mapping)):
        raise ArgumentError(f"`code_execution_config` must be a dict or False, not {config!r}.")
    return CodeRunner({} if config is True else config)


async def generate_code_execution_reply(
    agent: "ConversableAgent",
    /,
    messages: list[Message] | None = None,
    sender: Agent | None = None,
    config: Any = None,
) -> Outcome:
    """Run the newest code, and reply with its exit code and output."""
    runner = agent._code_runner
    if not runner or not (blocks := runner.waiting(messages_for(agent, messages, sender))):
        return False, None
    scene = scene_of(agent)
    exit_code, output = await run_blocks(agent, blocks)
    report = execution_report(exit_code, output)
    scene.has_failed = exit_code != 0
    scene.ran_cleanly = None if scene.has_failed else blocks
    scene.why_last = scene.stalls.after_code(tuple(blocks), exit_code, output)
    if scene.stalls.same_failures > 1:
        report = f"{report.rstrip()}\n\n{_SAME_FAILURE}"
    # Where a person is asked at the end, they should see the model's word on the real output.
    if scene.stop_word_waits and not scene.has_failed and agent.human_input_mode == "NEVER":
        scene.why_last = f"{agent.name} received a termination message, and ran its code first."
    return True, report
