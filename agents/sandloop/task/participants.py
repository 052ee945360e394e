"""What the task loop adds to its two agents: checks for one, and a fresh start for the other."""

from collections.abc import Sequence

from sandloop_executor.sandbox import AsyncSandbox

from ..agents import CodeExecutorAgent
from ..agents.context import ModelContext
from ..events import Emit, ExecutionReport, TextMessage
from .briefing import prompt
from .expectations import Expectations

_TEMPERATURES = (0.6, 0.8, 1.0)


class CheckingExecutor(CodeExecutorAgent):
    """Its report has no problem only if the code ran cleanly and the expected files are right."""

    def __init__(self, name: str, box: AsyncSandbox, expectations: Expectations) -> None:
        super().__init__(name, box)
        self._expectations = expectations

    async def respond(self, messages: Sequence[TextMessage], emit: Emit) -> ExecutionReport:
        report = await super().respond(messages, emit)
        for result in report.results:
            self._expectations.record(result)
        content, problem = report.content, report.problem
        if (not problem or not report.results) and (unmet := await self._expectations.unmet(emit)):
            content, problem = f"{content}\n{unmet}", problem or unmet
        content = prompt("fix" if problem else "conclude", report=content)
        return report.model_copy(update={"content": content, "problem": problem})


class FreshStartContext(ModelContext):
    """A model that sees its own mistake twice copies it a third time, so it is shown neither."""

    def __init__(self) -> None:
        super().__init__()
        self._briefing: TextMessage | None = None
        self._problems: set[str] = set()
        self._fresh_starts = 0

    def add(self, message: TextMessage) -> None:
        super().add(message)
        self._briefing = self._briefing or message
        if isinstance(message, ExecutionReport) and message.problem:
            if message.problem in self._problems:
                self._start_afresh(self._briefing, message.problem)
            self._problems.add(message.problem)

    def _start_afresh(self, briefing: TextMessage, problem: str) -> None:
        content = prompt("afresh", problem=problem, briefing=briefing.content)
        self.messages = [TextMessage(source=briefing.source, content=content)]
        self.temperature = _TEMPERATURES[min(self._fresh_starts, len(_TEMPERATURES) - 1)]
        self._fresh_starts += 1
