"""The executors that run each block as a script."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sandloop_executor.options import SandboxOptions
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox, StrPath
from sandloop_executor.source import LANGUAGES
from sandloop_executor.workdir import is_confined

from ..code_blocks import CodeBlock
from ..events import Emit
from .executor import SandboxExecutor, not_run
from .functions import FunctionsModule
from .places import Places, in_docker, locally
from .protocol import CommandLineCodeResult

_SUFFIXES = {"python": "py", "sh": "sh", "javascript": "js", "html": "html", "css": "css"}
_SAVED_ONLY = {"javascript": False, "html": False, "css": False}


class _CommandLineExecutor(SandboxExecutor):
    """Every block is kept as a file. `policies` says which languages are only saved."""

    def __init__(self, places: Places, policies: Mapping[str, bool] | None) -> None:
        super().__init__(places)
        given = {_language(name): runs for name, runs in (policies or {}).items()}
        self.execution_policies = _SAVED_ONLY | given

    async def _run(
        self, box: AsyncSandbox, block: CodeBlock, position: int, source: str, emit: Emit
    ) -> ExecutionResult:
        name = _file_name(block)
        if name and not self.execution_policies.get(_language(block.language), True):
            # Written from inside, so that the name is held to the work directory's rules.
            save = f"import pathlib; p = pathlib.Path({name!r}); p.parent.mkdir(0o777, True, True)"
            saved = await box.run(f"{save}; p.write_text({block.code!r}, 'utf-8')")
            return (
                not_run(f"Code saved to {name}\n", exit_code=0) if saved.status == "ok" else saved
            )
        if name and not block.file_name:
            await box.put(name, block.code.encode(errors="replace"))
        return await super()._run(box, block, position, source, emit)

    def _result(
        self, blocks: Sequence[CodeBlock], results: Sequence[ExecutionResult]
    ) -> CommandLineCodeResult:
        name = _file_name(blocks[0]) if blocks else None
        return CommandLineCodeResult(
            **dict(super()._result(blocks, results)),
            code_file=str(self.work_dir / name) if name else None,
        )


class LocalCommandLineCodeExecutor(_CommandLineExecutor):
    """Runs on this Python environment, in a sandbox with the public internet and `pip install`.

    Args:
        virtual_env_context: Not needed: what code installs never leaves the sandbox.
        work_dir: By default a new folder, where AutoGen would share the current one.
        functions: Saved as the module `functions_module`, for the code to import.
        options: Those of `Sandbox`.
    """

    def __init__(
        self,
        timeout: float = 60,
        virtual_env_context: object = None,
        work_dir: StrPath | None = None,
        functions: Iterable[Callable[..., Any]] = (),
        functions_module: str = "functions",
        execution_policies: Mapping[str, bool] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(locally(sandbox_options(timeout, work_dir, options)), execution_policies)
        self.functions, self.functions_module = list(functions), functions_module
        self._module = FunctionsModule(functions_module, self.functions)

    def format_functions_for_prompt(self, prompt_template: str | None = None) -> str:
        """A passage for the system message. A template has `$module_name` and `$functions`."""
        return self._module.for_prompt(prompt_template)

    async def _prepare(self, box: AsyncSandbox) -> None:
        if self.functions:
            await self._module.install(box)


class DockerCommandLineCodeExecutor(_CommandLineExecutor):
    """Runs in a container, which has no network unless `allow` gives it some.

    Args:
        image: By default Sandloop's, with the data libraries. `python:3-slim` means that too.
        work_dir: By default a new folder, where AutoGen would share the current one.
        options: Those of `Sandbox`.

    `container_name`, `bind_dir`, `auto_remove` and `stop_container` have nothing to decide:
    no folder is mounted, and the container always removes itself.
    """

    def __init__(
        self,
        image: str | None = None,
        container_name: str | None = None,
        timeout: float = 60,
        work_dir: StrPath | None = None,
        bind_dir: StrPath | None = None,
        auto_remove: bool = True,
        stop_container: bool = True,
        execution_policies: Mapping[str, bool] | None = None,
        **options: Any,
    ) -> None:
        places = in_docker([image], sandbox_options(timeout, work_dir, options))
        super().__init__(places, execution_policies)


def sandbox_options(timeout: float, work_dir: StrPath | None, others: Any) -> SandboxOptions:
    options: SandboxOptions = {"timeout": timeout, "work_dir": work_dir}
    options.update(others)
    return options


def _language(tag: str) -> str:
    return LANGUAGES.get(tag := tag.strip().lower(), tag)


def _file_name(block: CodeBlock) -> str | None:
    if block.file_name:
        return block.file_name if is_confined(block.file_name.removeprefix("./")) else None
    suffix = _SUFFIXES.get(_language(block.language))
    digest = hashlib.sha256(block.code.encode(errors="replace")).hexdigest()
    return suffix and f"tmp_code_{digest[:32]}.{suffix}"
