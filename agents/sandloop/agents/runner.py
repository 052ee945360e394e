"""One way to run a block, for each kind of thing that an agent may be given to run it in."""

import time
from collections.abc import Coroutine
from typing import Any, Protocol, TypeVar

from sandloop_executor.blocking import Sandbox
from sandloop_executor.bridge import on_background_loop
from sandloop_executor.errors import ConfigurationError
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox

from ..code_blocks import CodeBlock
from ..events import CodeExecutionEvent, Emit, Event
from .execution import execute

T = TypeVar("T")


class CodeExecutor(Protocol):
    """One of `sandloop.coding`, or the user's own in that form."""

    def execute_code_blocks(self, code_blocks: Any) -> Any: ...


Executor = Sandbox | AsyncSandbox | CodeExecutor


class Runner:
    def __init__(self, executor: Executor) -> None:
        is_sandbox = isinstance(executor, Sandbox | AsyncSandbox)
        if not (is_sandbox or hasattr(executor, "execute_code_blocks")):
            raise ConfigurationError(
                "Code runs in a Sandbox, an AsyncSandbox or an executor from sandloop.coding, "
                f"not in a {type(executor).__name__}."
            )
        self._executor = executor

    @property
    def sandbox(self) -> AsyncSandbox:
        """Await its methods through `on_its_loop`."""
        box = getattr(self._executor, "sandbox", self._executor)
        if not isinstance(box, Sandbox | AsyncSandbox):
            raise ConfigurationError(f"A {type(box).__name__} has no Sandbox. Give one.")
        return box.core if isinstance(box, Sandbox) else box

    async def on_its_loop(self, call: Coroutine[Any, Any, T]) -> T:
        """A blocking `Sandbox` lives on the bridge's loop, which may not be this one."""
        if isinstance(self._executor, AsyncSandbox):
            return await call
        return await on_background_loop(call)

    def lacks(self, file: str) -> bool:
        folder = getattr(self._executor, "work_dir", None)
        return folder is not None and not (folder / file).exists()

    async def run(
        self, block: CodeBlock, position: int | None, source: str, emit: Emit
    ) -> ExecutionResult:
        if isinstance(self._executor, Sandbox | AsyncSandbox):
            running = execute(self.sandbox, block, position, source, emit)
            return (await self.on_its_loop(running)).result
        return await self._run_in_executor(block, source, emit)

    async def _run_in_executor(self, block: CodeBlock, source: str, emit: Emit) -> ExecutionResult:
        from ..coding import run_blocks

        results: list[ExecutionResult] = []

        def note(event: Event) -> None:
            if isinstance(event, CodeExecutionEvent):
                results.append(event.result)
            emit(event)

        executor: Any = self._executor
        began = time.monotonic()
        told = await run_blocks(executor, [block], source=source, emit=note)
        if results:
            return results[-1]
        code, output, seconds = told.exit_code, told.output, time.monotonic() - began
        return ExecutionResult("error" if code else "ok", code, output, output, "", seconds)
