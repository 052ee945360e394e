"""From an agent's `code_execution_config` to an executor, and using one in a chat."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sandloop_executor.bridge import call_back
from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import SandboxOptions, unknown
from sandloop_executor.result import ExecutionResult

from ..code_blocks import CodeBlock
from ..events import Emit
from .command_line import LocalCommandLineCodeExecutor, sandbox_options
from .executor import SandboxExecutor, as_output
from .jupyter import EmbeddedIPythonCodeExecutor
from .places import Places, in_docker, locally
from .protocol import CodeExecutor, CodeResult

_TIMEOUT = 600
_BY_NAME: dict[str, Callable[..., SandboxExecutor]] = {
    "commandline-local": LocalCommandLineCodeExecutor,
    "ipython-embedded": EmbeddedIPythonCodeExecutor,
}
_KEYS = ("executor", "use_docker", "last_n_messages", *_BY_NAME, *SandboxOptions.__annotations__)
_SWITCH = dict.fromkeys(("1", "true", "yes", "t"), True) | dict.fromkeys(
    ("0", "false", "no", "f"), False
)


def executor_for(code_execution_config: Mapping[str, Any]) -> CodeExecutor:
    """Check the settings, and start nothing. `last_n_messages` is the agent's to apply.

    Raises:
        ConfigurationError: A key is unknown, or a value cannot be used.
    """
    if not isinstance(code_execution_config, Mapping):
        raise ConfigurationError(
            "`code_execution_config` must be a dict, or False for no execution, "
            f"not a {type(code_execution_config).__name__}."
        )
    for name in code_execution_config.keys() - _KEYS:
        raise ConfigurationError(unknown("`code_execution_config` key", name, _KEYS))
    config = {name: it for name, it in code_execution_config.items() if it is not None}
    config.pop("last_n_messages", None)
    chosen = config.pop("executor", None)
    if chosen is None:
        use_docker = config.pop("use_docker", None)
        return _PlainExecutor(_places(use_docker, sandbox_options(_TIMEOUT, None, config)))
    arguments = config.pop(chosen, {}) if isinstance(chosen, str) else {}
    if config:
        raise ConfigurationError(
            f"`{next(iter(config))}` has no effect beside `executor`. Give it to the executor."
        )
    if isinstance(chosen, str):
        if chosen not in _BY_NAME:
            raise ConfigurationError(unknown("executor", chosen, _BY_NAME))
        named = _BY_NAME[chosen](**arguments)
        named.for_one_chat = True
        return named
    if not isinstance(chosen, CodeExecutor):
        raise ConfigurationError(
            f"`executor` cannot be a {type(chosen).__name__}. Give one with `code_extractor`, "
            "`execute_code_blocks` and `restart`, such as DockerCommandLineCodeExecutor()."
        )
    return chosen


class CodeExecutorFactory:
    """AutoGen's name for `executor_for`."""

    create = staticmethod(executor_for)


async def run_blocks(
    executor: CodeExecutor, blocks: list[CodeBlock], *, source: str, emit: Emit
) -> CodeResult:
    """Run a reply's blocks from any loop. Sandloop's own executors emit events as they go."""
    # A subclass that has its own `execute_code_blocks`, perhaps to vet the code, must be heard.
    method = getattr(executor.execute_code_blocks, "__func__", None)
    if isinstance(executor, SandboxExecutor) and method is SandboxExecutor.execute_code_blocks:
        return await executor.a_execute_code_blocks(blocks, source, emit)
    return await call_back(executor.execute_code_blocks, blocks)


async def release(executor: CodeExecutor) -> None:
    """A chat has ended. An executor that the user made stays theirs to stop."""
    if isinstance(executor, SandboxExecutor) and executor.for_one_chat:
        await executor.a_stop()


class _PlainExecutor(SandboxExecutor):
    """For settings with no `executor`, whose replies AutoGen words a little differently."""

    for_one_chat = True

    def _result(
        self, blocks: Sequence[CodeBlock], results: Sequence[ExecutionResult]
    ) -> CodeResult:
        is_timeout = any(it.status == "timeout" for it in results)
        return CodeResult(
            exit_code=1 if is_timeout else super()._result(blocks, results).exit_code,
            output="".join(f"\n{as_output(it)}" for it in results),
        )


def _places(use_docker: Any, options: SandboxOptions) -> Places:
    if use_docker is None:
        use_docker = _from_the_environment()
    match use_docker:
        case None:
            return Places([options])
        case False | "" | []:
            return locally(options)
        case True:
            return in_docker([None], options)
        case str(image):
            return in_docker([image], options)
        case [*images] if all(isinstance(it, str) for it in images):
            return in_docker(images, options)
    raise ConfigurationError(
        f"`use_docker` must be True, False, an image's name or a list of them, not {use_docker!r}."
    )


def _from_the_environment() -> bool | None:
    value = os.environ.get("AUTOGEN_USE_DOCKER", "").strip().lower()
    if value not in (*_SWITCH, "", "none"):
        raise ConfigurationError(f"AUTOGEN_USE_DOCKER must be true or false, not {value!r}.")
    return _SWITCH.get(value)
