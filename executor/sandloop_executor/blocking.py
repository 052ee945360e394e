"""`Sandbox` and `SandboxPool`: the async classes behind the blocking bridge."""

import asyncio
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self, Unpack, overload

from .bridge import background_loop, block_on
from .listener import OnOutput
from .options import SandboxOptions, Settings
from .pool import AsyncSandboxPool
from .progress import OnProgress, log_progress
from .result import ExecutionResult
from .sandbox import AsyncSandbox, StrPath


class Sandbox:
    """A place to run untrusted code. It starts on entry, or else on first use.

    Any thread may call it. Ctrl-C stops the running block and keeps its files.

    The usual options are `work_dir`, `kernel`, `timeout`, `memory`, `allow`, `install`, `env`,
    `backend` and `image`. docs/sandbox.md has them all.
    """

    def __init__(
        self, *, on_progress: OnProgress = log_progress, **options: Unpack[SandboxOptions]
    ) -> None:
        self._own(AsyncSandbox(on_progress=on_progress, **options))

    def _own(self, core: AsyncSandbox) -> Self:
        self.core = core
        """The same sandbox for async code that runs on the bridge's loop."""
        self._finalizer = _close_when_dropped(self, core)
        return self

    @property
    def settings(self) -> Settings:
        return self.core.settings

    @property
    def work_dir(self) -> Path:
        return self.core.work_dir

    @property
    def backend(self) -> str | None:
        return self.core.backend

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def start(self) -> None:
        block_on(self.core.start())

    def run(
        self,
        code: str,
        language: str = "python",
        *,
        timeout: float | None = None,
        on_output: OnOutput | None = None,
    ) -> ExecutionResult:
        return block_on(self.core.run(code, language, timeout=timeout, on_output=on_output))

    def cancel(self) -> None:
        background_loop().call_soon_threadsafe(self.core.cancel)

    def put(self, name: StrPath, content: bytes | str | Path) -> None:
        block_on(self.core.put(name, content))

    @overload
    def get(self, name: StrPath) -> bytes: ...
    @overload
    def get(self, name: StrPath, *, to: StrPath) -> Path: ...
    def get(self, name: StrPath, *, to: StrPath | None = None) -> bytes | Path:
        if to is None:
            return block_on(self.core.get(name))
        return block_on(self.core.get(name, to=to))

    def restart(self) -> None:
        block_on(self.core.restart())

    def describe(self) -> str:
        return block_on(self.core.describe())

    def as_tool(self) -> Callable[..., str]:
        tool = block_on(self.core.as_tool())

        def run_code(code: str, language: str = "python") -> str:
            return block_on(tool(code, language))

        run_code.__doc__ = tool.__doc__
        run_code.sandbox = self  # type: ignore[attr-defined]  # The tool keeps it open.
        return run_code

    def close(self) -> None:
        self._finalizer.detach()
        block_on(self.core.close())


class SandboxPool:
    """Sandboxes started ahead, each used once. `AsyncSandboxPool` documents it."""

    def __init__(
        self,
        size: int = 4,
        *,
        on_progress: OnProgress = log_progress,
        **options: Unpack[SandboxOptions],
    ) -> None:
        self.core = AsyncSandboxPool(size, on_progress=on_progress, **options)
        self._finalizer = _close_when_dropped(self, self.core)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def start(self) -> None:
        block_on(self.core.start())

    @contextmanager
    def sandbox(self, *, work_dir: StrPath | None = None) -> Iterator[Sandbox]:
        core = block_on(self.core.take(work_dir))
        try:
            yield Sandbox.__new__(Sandbox)._own(core)
        finally:
            block_on(self.core.retire(core))

    def close(self) -> None:
        self._finalizer.detach()
        block_on(self.core.close())


# So that `help`, and `box.run?` in a notebook, have something to say.
for _name in ("start", "run", "cancel", "put", "get", "restart", "describe", "as_tool", "close"):
    getattr(Sandbox, _name).__doc__ = getattr(AsyncSandbox, _name).__doc__


def _close_when_dropped(
    owner: object, core: AsyncSandbox | AsyncSandboxPool
) -> "weakref.finalize[[], object]":
    loop = background_loop()
    finalizer = weakref.finalize(
        owner, lambda: asyncio.run_coroutine_threadsafe(core.close(), loop)
    )
    finalizer.atexit = False  # The end of the process closes the stream, which ends the guest.
    return finalizer
