"""The task loop's code executor: it runs a reply, and then checks what came of it."""

from collections.abc import Sequence

from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox

from ..agents import CodeExecutorAgent
from ..code_blocks import CodeBlock
from ..events import BaseChatMessage, CodeExecutionEvent, Emit, ExecutionReport, TextMessage
from . import provenance
from .briefing import prompt
from .checks import Checks
from .expectations import Expectations
from .options import TaskOptions
from .permissions import Permissions, missing_package
from .record import History, QuestionEvent

_NO_EFFECT = "ChainedAssignmentError"
"""pandas only warns of this, and goes on as if the line were not there."""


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
        self._permissions = Permissions(box, input_func)
        self.pick_up(history.since_last(TextMessage).all(CodeExecutionEvent))

    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> ExecutionReport:
        report = await super().respond(messages, emit)
        content, problem = report.content, report.problem
        if problem is None:
            problem, details = await self._fault(report.results, emit) or (None, "")
            content = f"{content}\n{details}".strip()
        elif (
            not report.results
            and not report.declined
            and (unmet := await self._expectations().unmet(emit))
        ):
            content = f"{content}\n{unmet}"
        if problem:
            content = prompt("fix", report=content)
        elif not self._history.question.has_checks:
            content = prompt("conclude", report=content)
        return report.model_copy(update={"content": content, "problem": problem})

    async def _run(self, block: CodeBlock, position: int | None, emit: Emit) -> ExecutionResult:
        result = await super()._run(block, position, emit)
        package = missing_package(result)
        if package and await self._permissions.allow_install(package, emit):
            await super()._run(CodeBlock(f"pip install --quiet {package}\n", "sh"), None, emit)
        elif not await self._permissions.allow_hosts(result, emit):
            return result
        return await self._run(block, position, emit)

    async def _fault(self, results: list[ExecutionResult], emit: Emit) -> tuple[str, str] | None:
        """What is wrong although the code ran cleanly: in one line, and in full."""
        if problem := self._doubt(results) or await self._expectations().unmet(emit):
            return problem, problem
        if self._checks and (failure := await self._checks.run(emit)):
            return failure.problem, failure.report
        return None

    def _doubt(self, results: list[ExecutionResult]) -> str | None:
        """Signs that an exit code of 0 hides a failure. The user's own checks overrule them."""
        question, executions = self._history.question, self._history.all(CodeExecutionEvent)
        if question.check:
            return None
        if refused := [host for result in results for host in result.refused_hosts]:
            return f"The code carried on without {refused[0]}, which it may not reach."
        if any(_NO_EFFECT in result.stderr for result in results):
            return prompt("no_effect")
        if provenance.stands_in_for_a_download(question.text, executions, len(results)):
            return provenance.MADE_UP
        # Either of these can be right, so a model that insists is believed.
        doubts = [
            f"{name} has a header and no rows." for name in self._expectations().bare_tables()
        ]
        if self._inputs and provenance.ignores_inputs(self._inputs, executions):
            doubts.append(provenance.MADE_UP)
        told = {report.problem for report in self._history.all(ExecutionReport)}
        return next((doubt for doubt in doubts if doubt not in told), None)

    def _expectations(self) -> Expectations:
        executions = self._history.since_last(QuestionEvent).all(CodeExecutionEvent)
        results = (execution.result for execution in executions)
        return Expectations(self._history.question.expect, self._sandbox, results)
