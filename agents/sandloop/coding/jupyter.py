"""The executors whose variables last between blocks. Each has a Jupyter kernel in its sandbox."""

import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Self

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import SandboxOptions, Settings
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import StrPath

from ..agents.feedback import shorten
from ..code_blocks import CodeBlock
from .command_line import sandbox_options
from .executor import SandboxExecutor
from .places import Places, in_docker, locally
from .protocol import IPythonCodeResult

__all__ = [
    "DockerJupyterServer",
    "EmbeddedIPythonCodeExecutor",
    "IPythonCodeResult",
    "JupyterCodeExecutor",
    "LocalJupyterServer",
]


class _JupyterServer:
    """Says where kernels run. Nothing listens on a port; stopping it stops its executors."""

    def __init__(self, options: Any) -> None:
        Settings.of(options)
        self.options: SandboxOptions = options
        self.executors: weakref.WeakSet[SandboxExecutor] = weakref.WeakSet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def stop(self) -> None:
        for executor in list(self.executors):
            executor.stop()

    def places(self, options: SandboxOptions) -> Places:
        raise NotImplementedError


class LocalJupyterServer(_JupyterServer):
    """Kernels as `LocalCommandLineCodeExecutor` runs scripts. `options` are those of `Sandbox`."""

    def __init__(
        self,
        ip: str | None = None,
        port: int | None = None,
        token: object = None,
        log_file: str | None = None,
        log_level: str | None = None,
        log_max_bytes: int | None = None,
        log_backup_count: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(options)

    def places(self, options: SandboxOptions) -> Places:
        return locally(self.options | options)


class DockerJupyterServer(_JupyterServer):
    """Kernels in containers. An image needs ipykernel. `options` are those of `Sandbox`."""

    def __init__(
        self,
        *,
        custom_image_name: str | None = None,
        container_name: str | None = None,
        auto_remove: bool = True,
        stop_container: bool = True,
        docker_env: Mapping[str, str] | None = None,
        token: object = None,
        **options: Any,
    ) -> None:
        super().__init__({"env": docker_env or {}, **options})
        self._image = custom_image_name

    def places(self, options: SandboxOptions) -> Places:
        return in_docker([self._image], self.options | options)


class JupyterCodeExecutor(SandboxExecutor):
    """`output_dir` is the kernel's work directory: by default a new folder."""

    def __init__(
        self,
        jupyter_server: LocalJupyterServer | DockerJupyterServer,
        kernel_name: str = "python3",
        timeout: float | None = None,
        output_dir: StrPath | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(jupyter_server, _JupyterServer):
            raise ConfigurationError(
                "`jupyter_server` must be a LocalJupyterServer() or a DockerJupyterServer(). "
                "A server that is already running cannot be used, as it is no sandbox."
            )
        if kernel_name not in ("python", "python3"):
            raise ConfigurationError(f"There is no kernel {kernel_name!r}. Use 'python3'.")
        folder = output_dir or jupyter_server.options.get("work_dir")
        limit = jupyter_server.options.get("timeout", 60) if timeout is None else timeout
        own = sandbox_options(limit, folder, {**options, "kernel": True})
        super().__init__(jupyter_server.places(own))
        jupyter_server.executors.add(self)

    def _result(
        self, blocks: Sequence[CodeBlock], results: Sequence[ExecutionResult]
    ) -> IPythonCodeResult:
        result = super()._result(blocks, results)
        files = list(dict.fromkeys(name for it in results for name in it.files))
        written = f"Files written: {shorten(', '.join(files), 300)}\n" if files else ""
        return IPythonCodeResult(
            exit_code=result.exit_code,
            output=f"{'ERROR: ' if result.exit_code else ''}{result.output}{written}",
            output_files=[str(self.work_dir / name) for name in files],
        )


class EmbeddedIPythonCodeExecutor(JupyterCodeExecutor):
    """A `JupyterCodeExecutor` on a `LocalJupyterServer`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(LocalJupyterServer(), **options)
