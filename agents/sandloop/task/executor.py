"""The task loop's code executor: it runs a reply, and then checks what came of it."""

from collections.abc import Iterator, Sequence

from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox

from ..agents import CodeExecutorAgent, feedback
from ..code_blocks import CodeBlock
from ..events import BaseChatMessage, CodeExecutionEvent, Emit, ExecutionReport, TextMessage
from . import provenance
from .briefing import prompt, wanted
from .checks import Checks
from .doubts import DOUBT, additions, flaws_in, omissions, unused_selections
from .expectations import Expectations
from .imports import with_imports
from .no_effect import lost_a_change
from .options import TaskOptions
from .permissions import Permissions, missing_package
from .record import History, QuestionEvent


class CheckingExecutor(CodeExecutorAgent):
    """Its report has no problem only if the code ran cleanly and the question's checks pass.

    It keeps no state of its own: all that it needs is in `history`, which grows as it emits.
    """

    def __init__(
        self,
        box: AsyncSandbox,
        history: History,
        inputs: Sequence[str],
        checks: Checks | None,
        options: TaskOptions,
    ) -> None:
        input_func = options.get("input_func")
        super().__init__(
            "sandbox", box, approve=options.get("approve", False), input_func=input_func
        )
        self._history, self._inputs, self._checks = history, inputs, checks
        self._permissions = Permissions(box, input_func if options.get("widen", True) else None)
        self.pick_up(
            history.since_last(QuestionEvent).since_last(TextMessage).all(CodeExecutionEvent)
        )

    async def report_on(self, messages: Sequence[BaseChatMessage], emit: Emit) -> ExecutionReport:
        report = await super().report_on(messages, emit)
        content, problem, marks = report.content, report.problem, report.metadata
        if problem is None:
            problem, details = await self._fault(report.results, emit) or (None, "")
            if not (problem or self._history.question.check):
                problem = self._new_doubt(report.results)
                details, marks = problem or "", {DOUBT: "true"} if problem else {}
            content = f"{content}\n{details}".strip()
        elif (
            not report.results
            and not report.declined
            and (unmet := await self._expectations().unmet(emit))
        ):
            content = f"{content}\n{unmet}"
        if problem:
            content = prompt("fix", report=content, wanted=wanted(self._history.question))
        elif not self._history.question.has_checks:
            content = prompt("conclude", report=content)
        return report.model_copy(update={"content": content, "problem": problem, "metadata": marks})

    async def _run(self, block: CodeBlock, position: int | None, emit: Emit) -> ExecutionResult:
        # In a kernel an earlier block may have defined the name, and approved code runs as it is.
        if not (self._sandbox.settings.kernel or self._approve):
            block = with_imports(block)
        result = await super()._run(block, position, emit)
        package = missing_package(result)
        if package and await self._permissions.allow_install(package, emit):
            await super()._run(CodeBlock(f"pip install --quiet {package}\n", "sh"), None, emit)
        elif not await self._permissions.allow_hosts(result, emit):
            return result
        return await self._run(block, position, emit)

    def _tell(self, result: ExecutionResult) -> str:
        return feedback.tell(result)

    async def _fault(self, results: list[ExecutionResult], emit: Emit) -> tuple[str, str] | None:
        """What is wrong although the code ran cleanly: in one line, and in full."""
        has_check = bool(self._history.question.check)  # The user's own overrules any guess.
        problem = None if has_check else self._hidden_failure(results)
        if problem := problem or await self._expectations().unmet(emit):
            return problem, problem
        if self._checks and (failure := await self._checks.run(emit)):
            return failure.problem, failure.report
        return None

    def _hidden_failure(self, results: list[ExecutionResult]) -> str | None:
        task, executions = self._history.question.text, self._history.all(CodeExecutionEvent)
        if refused := [host for result in results for host in result.refused_hosts]:
            return f"The code carried on without {refused[0]}, which it may not reach."
        if any(
            lost_a_change(it.block.code, it.result.stderr) for it in executions[-len(results) :]
        ):
            return prompt("no_effect")
        if provenance.stands_in_for_a_download(task, executions, len(results)):
            return provenance.MADE_UP
        return None

    def _new_doubt(self, results: list[ExecutionResult]) -> str | None:
        told = {it.problem for it in self._history.since_last(QuestionEvent).all(ExecutionReport)}
        return next((doubt for doubt in self._doubts(results) if doubt not in told), None)

    def _doubts(self, results: list[ExecutionResult]) -> Iterator[str]:
        question, executions = self._history.question, self._history.all(CodeExecutionEvent)
        if self._inputs and provenance.ignores_inputs(self._inputs, executions):
            yield provenance.MADE_UP
        ran = [it.block.code for it in executions if it.result.status == "ok"]
        for name, path in self._expectations().files().items():
            yield from flaws_in(name, path, question.text, ran[-1])
        if question.expect:  # Without that, a script may be just one step of several.
            latest = "\n".join(it.block.code for it in executions[-len(results) :])
            asked = (it.content for it in self._history.all(TextMessage) if it.source == "user")
            briefing = "\n".join(asked)
            yield from unused_selections(latest)
            yield from omissions(question.text, briefing, self._inputs, "\n".join(ran))
            if len(self._history.all(QuestionEvent)) == 1:  # A follow-up leans on what came before.
                yield from additions(question.text, briefing, latest)

    def _expectations(self) -> Expectations:
        executions = self._history.since_last(QuestionEvent).all(CodeExecutionEvent)
        results = (execution.result for execution in executions)
        return Expectations(self._history.question.expect, self._sandbox, results)
