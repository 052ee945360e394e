"""When a question is over, and whether it succeeded. The model's own word never decides that."""

from collections import Counter
from collections.abc import Callable, Sequence

from ..code_blocks import CodeBlock, find_code
from ..events import BaseChatMessage, ExecutionReport, ModelReply, StopMessage
from ..models import Usage
from .options import Limits
from .record import QuestionEvent, RunEndedEvent, Status

_STUCK_AFTER = 5
_TALK_WITHOUT_CODE = 3


class Judge:
    """The task loop's termination condition. It has a `verdict` once it has stopped the run.

    `has_data` says whether there is any file to read or, by now, any host to fetch from.
    """

    def __init__(
        self, question: QuestionEvent, limits: Limits, has_data: Callable[[], bool]
    ) -> None:
        self.verdict: RunEndedEvent | None = None
        self._question, self._limits, self._has_data = question, limits, has_data
        self._turns = self._turns_without_code = 0
        self._usage = Usage(cost=0)
        self._code: list[CodeBlock] = []
        self._last_run: ExecutionReport | None = None
        self._problems: Counter[str] = Counter()
        self._refusals: dict[str, None] = {}

    def inherit(self, report: ExecutionReport) -> None:
        """A second try at a question begins with the failure that ended the first."""
        self._last_run = report

    async def __call__(self, messages: Sequence[BaseChatMessage]) -> StopMessage | None:
        for message in messages:
            if isinstance(message, ModelReply):
                self.verdict = self._after_reply(message)
            elif isinstance(message, ExecutionReport):
                self.verdict = self._after_report(message)
        return StopMessage(source="sandloop", content=self.verdict.reason) if self.verdict else None

    def _after_reply(self, reply: ModelReply) -> RunEndedEvent | None:
        self._turns += 1
        self._usage += reply.models_usage or Usage()
        earlier, self._code = self._code, find_code(reply.content)
        has_failed = self._last_run and self._last_run.problem
        if self._question.has_checks or not reply.is_whole or has_failed:
            return None
        if not self._code:
            answer = reply.content.strip().removesuffix("TERMINATE").strip()
            return _ended("finished", "The model gave its answer.", answer or self._printed())
        if self._last_run and self._code == earlier:
            return _ended("finished", "The model had nothing more to run.", self._printed())
        return None

    def _after_report(self, report: ExecutionReport) -> RunEndedEvent | None:
        self._turns_without_code = 0 if self._code else self._turns_without_code + 1
        if report.results or self._code:
            self._last_run = report
        for result in report.results:
            if result.refused_hosts:
                self._refusals |= dict.fromkeys(it for it in result.notes if "--allow" in it)
        if report.declined:
            return self._failed(report.problem)
        if self._refusals and not self._has_data():
            # From here, the only way to a result is to make the data up.
            return self._failed("The task needs the network.")
        if report.problem is None and self._question.has_checks:
            passed = ", ".join(
                [*self._question.expect, *(f"`{it}`" for it in self._question.check)]
            )
            return _ended("verified", f"The checks passed: {passed}.", self._printed())
        problem = (self._last_run and self._last_run.problem) or report.problem
        if self._turns_without_code >= _TALK_WITHOUT_CODE and not report.results:
            return self._failed(f"The model gave no code that could be run. {problem}")
        if report.problem:
            self._problems[report.problem] += 1
            if self._problems[report.problem] >= _STUCK_AFTER:
                return self._failed(f"The model is stuck on: {report.problem}")
        if limit := self._limits.reached(self._turns, self._usage):
            return self._failed(
                f"Reached the limit of {limit}.", problem and f"Last problem: {problem}"
            )
        return None

    def _failed(self, *reasons: str | None) -> RunEndedEvent:
        return _ended("failed", " ".join(filter(None, [*reasons, *list(self._refusals)[:3]])))

    def _printed(self) -> str:
        results = self._last_run.results if self._last_run else []
        return "".join(result.stdout for result in results).strip()


def _ended(status: Status, reason: str, answer: str = "") -> RunEndedEvent:
    return RunEndedEvent(source="sandloop", status=status, reason=reason, answer=answer)
