"""`CodeExecutorAgent`: a sandbox as a participant."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Unpack

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox
from sandloop_executor.source import LANGUAGES
from sandloop_executor.workdir import checked_name

from ..cancellation import CancellationToken
from ..code_blocks import CodeBlock, find_code
from ..events import BaseChatMessage, CodeExecutionEvent, Emit, ExecutionReport, ModelReply
from ..models import ModelClient
from ..state import Saved, State, stamped
from . import approval, feedback
from .base import BaseChatAgent
from .coding_turn import CodingTurn
from .declining import MARK
from .model_turn import ModelTurnOptions
from .runner import Executor, Runner
from .unrun import Offer, offers, without_quotes
from .user_input import InputFunc

NO_CODE = "There was no code to run."
_NOT_WHOLE = {
    "length": "The reply was cut off at its length limit, so nothing was run. Keep it shorter.",
    "content_filter": "The provider's content filter stopped the reply.",
}
_LONGEST_BARE_OUTPUT = 3000
_RUNS = "Runs the Python and shell code that others have written, and reports what came of it."
_WRITES_AND_RUNS = "Writes Python code, runs it, and reports what came of it."


@dataclass(slots=True)
class _Progress:
    """What a turn has run so far. If the turn is cut short and taken again, that stays done."""

    heard_at: datetime | None = None
    """When the first of the turn's messages was made, by which the same turn is known."""
    ran: list[tuple[CodeBlock, ExecutionResult]] = field(default_factory=list)


class CodeExecutorAgent(BaseChatAgent):
    """Runs the code that it has heard since its last turn, in order, up to the first failure.

    A block that another speaker only quotes runs once. With a `model_client` it writes its own code
    instead, mends it up to `max_retries_on_error` times, and says what came of it.

    With `approve`, each block is put to the user first. `input_func`, plain or async, takes a
    question and returns their answer. The sandbox stays the caller's to close.
    """

    def __init__(
        self,
        name: str,
        code_executor: Executor,
        *,
        description: str | None = None,
        sources: Iterable[str] | None = None,
        supported_languages: Iterable[str] | None = None,
        approve: bool = False,
        input_func: InputFunc | None = None,
        approval_func: approval.ApprovalFunc | None = None,
        model_client: ModelClient | None = None,
        max_retries_on_error: int = 0,
        **model_options: Unpack[ModelTurnOptions],
    ) -> None:
        super().__init__(name, description or (_WRITES_AND_RUNS if model_client else _RUNS))
        self.code_executor = code_executor
        self.sources = None if sources is None else _names(sources)
        self._runner = Runner(code_executor)
        self._languages = {
            LANGUAGES.get(it.lower(), it) for it in _names(supported_languages or LANGUAGES)
        }
        self._approve, self._input_func, self._approval_func = approve, input_func, approval_func
        self._author = model_client and CodingTurn(
            name, model_client, self._run_own, max_retries_on_error, **model_options
        )
        if not model_client and (unused := [*model_options, *["retries"] * max_retries_on_error]):
            raise ConfigurationError(f"{name} has no `model_client`, and no use for {unused[0]}.")
        self._heard: Sequence[BaseChatMessage] = ()
        self._just_run: list[Offer] = []
        self._already_run: dict[int | None, ExecutionResult] = {}
        self._progress = _Progress()

    @property
    def _sandbox(self) -> AsyncSandbox:
        return self._runner.sandbox

    def pick_up(self, executions: Iterable[CodeExecutionEvent]) -> None:
        """These blocks of the next reply ran before an interruption, and must not run again."""
        self._already_run = {execution.position: execution.result for execution in executions}

    def is_idle(self, messages: Sequence[BaseChatMessage]) -> bool:
        return not self._author and not self._waiting(messages)

    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> BaseChatMessage:
        self._heard = messages
        if self._author:
            return await self._author.respond(messages, emit)
        return await self.report_on(messages, emit)

    async def report_on(self, messages: Sequence[BaseChatMessage], emit: Emit) -> ExecutionReport:
        """A turn without a model."""
        if waiting := self._waiting(messages):
            report = await self._run_all([offer.block for offer in waiting], emit)
            self._just_run = waiting
            return report
        latest = messages[-1] if messages else None
        if isinstance(latest, ModelReply) and not latest.is_whole:
            return self._not_whole(latest)
        return self._report([], NO_CODE)

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        self._just_run, self._progress = [], _Progress()
        if self._author:
            self._author.reset()

    def state(self) -> State:
        if self._author:
            return self._author.state()
        cut = {"progress": self._progress} if self._progress.ran else {}
        return stamped("CodeExecutorAgentState", just_run=self._just_run, **cut)

    async def load_state(self, state: Mapping[str, Any]) -> None:
        if self._author:
            await self._author.load_state(state)
        else:
            saved = Saved(state, "CodeExecutorAgentState")
            progress = saved.get("progress", _Progress, _Progress())
            self._just_run, self._progress = saved.get("just_run", list[Offer]), progress

    def _waiting(self, messages: Sequence[BaseChatMessage]) -> list[Offer]:
        offered = offers(messages, self.name, self.sources)
        supported = [offer for offer in offered if offer.block.language in self._languages]
        return without_quotes(supported, self._just_run)

    async def _run_own(self, reply: ModelReply, emit: Emit) -> ExecutionReport:
        if not reply.is_whole:
            return self._not_whole(reply)
        blocks = [it for it in find_code(reply.content) if it.language in self._languages]
        if not blocks:
            return self._report([], f"Only {', '.join(sorted(self._languages))} can be run.")
        return await self._run_all(blocks, emit)

    async def _run_all(self, blocks: list[CodeBlock], emit: Emit) -> ExecutionReport:
        heard_at = self._heard[0].created_at if self._heard else None
        if not heard_at or heard_at != self._progress.heard_at:
            self._progress = _Progress(heard_at)
        report = await self._run_in_order(blocks, emit)
        self._progress = _Progress()
        return report

    async def _run_in_order(self, blocks: list[CodeBlock], emit: Emit) -> ExecutionReport:
        already_run, self._already_run = self._already_run, {}
        results: list[ExecutionResult] = []
        ran = self._progress.ran
        for position, block in enumerate(blocks):
            script = block.script_to_run
            if results and script and self._runner.lacks(script):
                continue  # It tells a reader how to run the block before, which has been run.
            if len(ran) <= len(results) or ran[len(results)][0] != block:
                del ran[len(results) :]
                result = already_run.get(position)
                if not result and (objection := await self._objection(block, emit)):
                    return self._report(results, objection).model_copy(
                        update={"metadata": {**MARK}}
                    )
                ran.append((block, result or await self._run(block, position, emit)))
            results.append(ran[len(results)][1])
            if results[-1].status != "ok":
                break
        return self._report(results)

    async def _objection(self, block: CodeBlock, emit: Emit) -> str | None:
        try:
            if block.file_name:
                checked_name(block.file_name)
        except ConfigurationError as mistake:
            return f"The block was not saved or run: {mistake}"
        objection = None
        if self._approval_func:
            objection = await approval.objection_of_function(
                self._approval_func, block, self._heard
            )
        if self._approve and not objection:
            person = self._input_func or input
            objection = await approval.objection_of_person(person, block, self.name, emit)
        return objection

    async def _run(self, block: CodeBlock, position: int | None, emit: Emit) -> ExecutionResult:
        return await self._runner.run(block, position, self.name, emit)

    def _tell(self, result: ExecutionResult) -> str:
        """Output speaks for itself, where there is some and nothing else to report."""
        is_plain = result.status == "ok" and not (result.files or result.notes or self._author)
        fits = result.output.strip() and len(result.output) <= _LONGEST_BARE_OUTPUT
        return result.output if is_plain and fits else feedback.tell(result)

    def _not_whole(self, reply: ModelReply) -> ExecutionReport:
        return self._report([], _NOT_WHOLE.get(reply.finish_reason, "The reply was empty."))

    def _report(self, results: list[ExecutionResult], refusal: str = "") -> ExecutionReport:
        return ExecutionReport(
            source=self.name,
            content="\n\n".join(filter(None, [*map(self._tell, results), refusal])),
            results=results,
            problem=refusal or feedback.problem_of(results[-1]),
            declined=refusal == approval.DECLINED,
        )


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
