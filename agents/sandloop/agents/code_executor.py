"""`CodeExecutorAgent`: a sandbox as a participant."""

import asyncio
import shlex
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

from sandloop_executor.blocking import Sandbox
from sandloop_executor.bridge import background_loop
from sandloop_executor.errors import ConfigurationError
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox
from sandloop_executor.workdir import checked_name

from ..code_blocks import CodeBlock, find_code
from ..events import (
    CodeExecutionEvent,
    CodeOutputEvent,
    CodeStartedEvent,
    Emit,
    ExecutionReport,
    ModelReply,
    TextMessage,
)
from . import feedback
from .base import BaseChatAgent

T = TypeVar("T")

NO_CODE = "There was no code to run."
CUT_OFF = "The reply was cut off or empty, so nothing was run."

_RUNNERS = {"python": "python3", "sh": "bash", "javascript": "node"}
_STREAMED_OUTPUT = 64 * 1024
"""Events do not wait for their reader, so a flood must not become events. The result has more."""


class CodeExecutorAgent(BaseChatAgent):
    """Runs the code of the newest message that has any, in order, up to the first failure.

    The sandbox stays the caller's to close.
    """

    def __init__(self, name: str, code_executor: Sandbox | AsyncSandbox) -> None:
        super().__init__(name)
        self.code_executor = code_executor
        self._sandbox = code_executor.core if isinstance(code_executor, Sandbox) else code_executor

    async def respond(self, messages: Sequence[TextMessage], emit: Emit) -> ExecutionReport:
        for message in reversed(messages):
            if isinstance(message, ModelReply) and not message.is_whole:
                return self._report([], CUT_OFF)
            if blocks := find_code(message.content):
                return await self._run_all(blocks, emit)
            if isinstance(message, ModelReply):
                break  # What came before was addressed to the model.
        return self._report([], NO_CODE)

    async def _run_all(self, blocks: list[CodeBlock], emit: Emit) -> ExecutionReport:
        results: list[ExecutionResult] = []
        for block in blocks:
            try:
                saved_as = block.file_name and checked_name(block.file_name)
            except ConfigurationError as mistake:
                return self._report(results, f"The block was not saved or run: {mistake}")
            emit(CodeStartedEvent(source=self.name, block=block))
            result = await self._run(_saving(block, saved_as) if saved_as else block, emit)
            results.append(result)
            if result.status != "ok":
                break
        return self._report(results)

    async def _run(self, block: CodeBlock, emit: Emit) -> ExecutionResult:
        room = _STREAMED_OUTPUT

        async def on_output(text: str) -> None:
            nonlocal room
            if room > 0:
                emit(CodeOutputEvent(source=self.name, content=text[:room]))
                room -= len(text)

        code = block.code if self._sandbox.settings.kernel else block.as_script()
        result = await self._on_its_loop(
            self._sandbox.run(code, block.language, on_output=on_output)
        )
        emit(CodeExecutionEvent(source=self.name, result=result))
        return result

    async def _on_its_loop(self, call: Coroutine[Any, Any, T]) -> T:
        """A blocking `Sandbox` lives on the bridge's loop, which may not be this one."""
        if isinstance(self.code_executor, Sandbox):
            return await asyncio.wrap_future(
                asyncio.run_coroutine_threadsafe(call, background_loop())
            )
        return await call

    def _report(self, results: list[ExecutionResult], refusal: str = "") -> ExecutionReport:
        return ExecutionReport(
            source=self.name,
            content="\n\n".join(filter(None, [*map(feedback.tell, results), refusal])),
            results=results,
            problem=refusal or feedback.problem_of(results[-1]),
        )


def _saving(block: CodeBlock, path: str) -> CodeBlock:
    """A shell block that saves and runs the file, so that the work directory's rules apply."""
    file, code = shlex.quote(f"./{path}"), shlex.quote(block.as_script())
    save = f'mkdir -p "$(dirname {file})" && printf %s {code} > {file}'
    return CodeBlock(f"{save} && exec {_RUNNERS[block.language]} {file}", "sh")
