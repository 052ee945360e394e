"""When a run is over, and whether it succeeded. The model's own word never decides that."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..code_blocks import CodeBlock, find_code
from ..events import ExecutionReport, ModelReply, StopMessage, TextMessage
from .options import Task
from .result import Status

_STUCK_AFTER = 5
_TALK_WITHOUT_CODE = 3


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    reason: str
    answer: str = ""


class Judge:
    """The task loop's termination condition. `verdict` is set when it stops the run."""

    def __init__(self, task: Task, has_data: bool) -> None:
        self.verdict = Verdict("failed", "The run did not end.")
        self.turns = 0
        self._task, self._has_data = task, has_data
        self._code: list[CodeBlock] = []
        self._last_run: ExecutionReport | None = None
        self._problems: Counter[str] = Counter()
        self._refusals: dict[str, None] = {}
        self._turns_without_code = 0

    async def __call__(self, messages: Sequence[TextMessage]) -> StopMessage | None:
        match messages[-1]:
            case ModelReply() as reply:
                verdict = self._after_reply(reply)
            case ExecutionReport() as report:
                verdict = self._after_report(report)
            case _:
                verdict = None
        if verdict is None:
            return None
        self.verdict = verdict
        return StopMessage(source="sandloop", content=verdict.reason)

    def _after_reply(self, reply: ModelReply) -> Verdict | None:
        self.turns += 1
        earlier, self._code = self._code, find_code(reply.content) if reply.is_whole else []
        if self._task.expect or not reply.is_whole or (self._last_run and self._last_run.problem):
            return None
        if not self._code:
            answer = reply.content.strip().removesuffix("TERMINATE").strip()
            return Verdict("finished", "The model gave its answer.", answer or self._printed())
        if self._last_run and self._code == earlier:
            return Verdict("finished", "The model had nothing more to run.", self._printed())
        return None

    def _after_report(self, report: ExecutionReport) -> Verdict | None:
        self._turns_without_code = 0 if report.results else self._turns_without_code + 1
        if report.results or self._code:
            self._last_run = report
        for result in report.results:
            if result.refused_hosts:
                self._refusals |= dict.fromkeys(it for it in result.notes if "--allow" in it)
        if self._refusals and not self._has_data:
            # From here, the only way to a result is to make the data up.
            return self._failed("The task needs the network.")
        if report.problem is None and self._task.expect:
            checked = ", ".join(self._task.expect)
            return Verdict("verified", f"Written and checked: {checked}.", self._printed())
        problem = (self._last_run and self._last_run.problem) or report.problem
        if self._turns_without_code >= _TALK_WITHOUT_CODE:
            return self._failed(f"The model gave no code that could be run. {problem}")
        if report.problem:
            self._problems[report.problem] += 1
            if self._problems[report.problem] >= _STUCK_AFTER:
                return self._failed(f"The model is stuck on: {report.problem}")
        if self.turns >= self._task.max_turns:
            last = f" The last problem: {problem}" if problem else ""
            return self._failed(f"Reached the limit of {self.turns} turns (--max-turns).{last}")
        return None

    def _failed(self, reason: str) -> Verdict:
        return Verdict("failed", " ".join([reason, *list(self._refusals)[:3]]))

    def _printed(self) -> str:
        results = self._last_run.results if self._last_run else []
        return "".join(result.stdout for result in results).strip()
