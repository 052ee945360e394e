"""What the task loop's model is shown of its own past."""

from ..agents.context import ModelContext
from ..events import BaseMessage, ExecutionReport, TextMessage
from .briefing import prompt

_TEMPERATURES = (0.6, 0.8, 1.0)


class TaskContext(ModelContext):
    """A model that sees its own mistake twice copies it a third time, so it is shown neither.

    Once a question is over, the attempts that failed at it are dropped too.
    """

    def __init__(self) -> None:
        super().__init__()
        self._asked: list[BaseMessage] = []
        self._problems: set[str] = set()
        self._fresh_starts = 0

    def add(self, message: BaseMessage) -> None:
        if message.source == "user":
            self._asked = [*_without_failures(self.messages), message]
            self.messages, self.temperature = list(self._asked), None
            self._problems, self._fresh_starts = set(), 0
            return
        super().add(message)
        if isinstance(message, ExecutionReport) and message.problem:
            if message.problem in self._problems:
                self._start_afresh(message.problem)
            self._problems.add(message.problem)

    def _start_afresh(self, problem: str) -> None:
        *earlier, question = self._asked
        content = prompt("afresh", problem=problem, briefing=question.content)
        self.messages = [*earlier, TextMessage(source="user", content=content)]
        self.temperature = _TEMPERATURES[min(self._fresh_starts, len(_TEMPERATURES) - 1)]
        self._fresh_starts += 1


def _without_failures(messages: list[BaseMessage]) -> list[BaseMessage]:
    kept: list[BaseMessage] = []
    for message in messages:
        if isinstance(message, ExecutionReport) and message.problem:
            kept.pop()
        else:
            kept.append(message)
    return kept
