"""`CodeExecutorAgent`: a sandbox as a participant."""

import asyncio
from collections.abc import Coroutine, Iterable, Sequence
from typing import Any, TypeVar

from sandloop_executor.blocking import Sandbox
from sandloop_executor.bridge import background_loop
from sandloop_executor.errors import ConfigurationError
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox
from sandloop_executor.workdir import checked_name

from ..code_blocks import CodeBlock, find_code
from ..events import (
    BaseChatMessage,
    CodeExecutionEvent,
    Emit,
    ExecutionReport,
    ModelReply,
)
from . import feedback
from .base import BaseChatAgent
from .execution import execute
from .user_input import InputFunc, ask, is_no, is_yes

T = TypeVar("T")

NO_CODE = "There was no code to run."
DECLINED = "The user declined to run the code."
_NOT_WHOLE = {
    "length": "The reply was cut off at its length limit, so nothing was run. Keep it shorter.",
    "content_filter": "The provider's content filter stopped the reply.",
}


class CodeExecutorAgent(BaseChatAgent):
    """Runs the code of the newest message that has any, in order, up to the first failure.

    With `approve`, each block is put to the user first. `input_func`, plain or async, takes a
    question and returns their answer. The sandbox stays the caller's to close.
    """

    def __init__(
        self,
        name: str,
        code_executor: Sandbox | AsyncSandbox,
        *,
        approve: bool = False,
        input_func: InputFunc | None = None,
    ) -> None:
        super().__init__(name)
        self.code_executor = code_executor
        self._sandbox = code_executor.core if isinstance(code_executor, Sandbox) else code_executor
        self._approve, self._input_func = approve, input_func
        self._already_run: dict[int | None, ExecutionResult] = {}

    def pick_up(self, executions: Iterable[CodeExecutionEvent]) -> None:
        """These blocks of the next reply ran before an interruption, and must not run again."""
        self._already_run = {execution.position: execution.result for execution in executions}

    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> ExecutionReport:
        for message in reversed(messages):
            if isinstance(message, ModelReply) and not message.is_whole:
                return self._report(
                    [], _NOT_WHOLE.get(message.finish_reason, "The reply was empty.")
                )
            if blocks := find_code(message.content):
                return await self._run_all(blocks, emit)
            if isinstance(message, ModelReply):
                break  # What came before was addressed to the model.
        return self._report([], NO_CODE)

    async def _run_all(self, blocks: list[CodeBlock], emit: Emit) -> ExecutionReport:
        already_run, self._already_run = self._already_run, {}
        results: list[ExecutionResult] = []
        for position, block in enumerate(blocks):
            script = block.script_to_run
            if results and script and not (self._sandbox.work_dir / script).exists():
                continue  # It tells a reader how to run the block before, which has been run.
            if position not in already_run and (
                report := await self._objection(block, results, emit)
            ):
                return report
            results.append(already_run.get(position) or await self._run(block, position, emit))
            if results[-1].status != "ok":
                break
        return self._report(results)

    async def _objection(
        self, block: CodeBlock, results: list[ExecutionResult], emit: Emit
    ) -> ExecutionReport | None:
        try:
            if block.file_name:
                checked_name(block.file_name)
        except ConfigurationError as mistake:
            return self._report(results, f"The block was not saved or run: {mistake}")
        if not self._approve:
            return None
        question = f"{block.code.rstrip()}\nRun this? [y]es, [n]o, or say what to change: "
        answer = await ask(self._input_func or input, question, self.name, emit)
        if is_yes(answer):
            return None
        if is_no(answer):
            return self._report(results, DECLINED).model_copy(update={"declined": True})
        return self._report(results, f"The user did not let that run, and says: {answer}")

    async def _run(self, block: CodeBlock, position: int | None, emit: Emit) -> ExecutionResult:
        execution = await self._on_its_loop(
            execute(self._sandbox, block, position, self.name, emit)
        )
        return execution.result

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
