"""`fix`, blocking or awaited."""

from pathlib import Path
from typing import Unpack

from sandloop_executor.bridge import block_on
from sandloop_executor.errors import ConfigurationError
from sandloop_executor.sandbox import StrPath

from ..events import Emit, log_event
from ..task.options import Setup, TaskOptions, keep_keys_out, question_of
from .result import FixResult
from .run import FixRun

_TASK = "Fix the bug that makes the check fail."


def fix(
    path: StrPath = ".",
    *,
    task: str | None = None,
    setup: str | None = None,
    **options: Unpack[TaskOptions],
) -> FixResult:
    """Have a model edit a copy of the repository at `path` until the `check` commands pass.

    The repository itself changes only with the result's `apply()`. `setup` is the command that
    installs what the checks need; by default it is worked out from the project's files.

    Raises:
        ConfigurationError: an option cannot be used, or the checks' environment is broken.
        SandboxError, ModelError, StoreError: that part cannot be started or reached.
    """
    return block_on(a_fix(path, task=task, setup=setup, **options))


async def a_fix(
    path: StrPath = ".",
    *,
    task: str | None = None,
    setup: str | None = None,
    **options: Unpack[TaskOptions],
) -> FixResult:
    return await begin_fix(path, task, setup, options, log_event)


async def begin_fix(
    path: StrPath, task: str | None, setup: str | None, options: TaskOptions, emit: Emit
) -> FixResult:
    repository = Path(path).expanduser().resolve()
    question = question_of(task or _TASK, options)
    if not question.check:
        raise ConfigurationError("A fix needs a --check: the command that fails and should pass.")
    if not repository.is_dir():
        raise ConfigurationError(f"{path} is not a folder. Name the repository's.")
    keep_keys_out(options, [repository])
    run = FixRun(Setup.of({"install": True, **options}), emit)
    named = run.box.settings.work_dir
    if named and (named.is_relative_to(repository) or any(named.glob("*"))):
        raise ConfigurationError(
            f"The copy cannot be made in {named}. Name an empty folder outside the repository."
        )
    async with run:
        run.ledger.open(repository, setup)
        await run.ask(question)
    return run.result()
