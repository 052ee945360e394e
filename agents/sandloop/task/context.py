"""What the task loop's model is shown of its own past."""

from ..agents.context import ModelContext
from ..code_blocks import find_code
from ..events import BaseMessage, ExecutionReport, ModelReply, TextMessage
from .briefing import prompt
from .doubts import DOUBT

_TEMPERATURES = (0.6, 0.8, 1.0)
_SHORT_SCRIPT = 15
"""In lines. So little is as easily written anew as corrected."""


class TaskContext(ModelContext):
    """A small model copies the script that it is shown, mistake and all.

    So after a short script that failed, it gets the task and the report, but not the script. After
    the same problem twice, it gets the task and the problem alone. Once a question is over, the
    attempts that failed at it are dropped too. `hides_scripts` turns the first of these off.
    """

    def __init__(self, hides_scripts: bool = True) -> None:
        super().__init__()
        self._hides_scripts = hides_scripts
        self._asked: list[BaseMessage] = []
        self._problems: set[str] = set()
        self._fresh_starts = 0

    def add(self, message: BaseMessage) -> None:
        if message.source == "user":
            self.messages[: len(self._asked)] = self._asked
            self._asked = [*_without_failures(self.messages), message]
            self.messages, self.temperature = list(self._asked), None
            self._problems, self._fresh_starts = set(), 0
            return
        super().add(message)
        if isinstance(message, ExecutionReport) and message.problem:
            if message.problem in self._problems:
                self._start_afresh("afresh", problem=message.problem)
            elif self._hides_scripts and message.results and self._is_one_short_script():
                if DOUBT in message.metadata:  # Its output would lead the model back to it.
                    self._reword("amended", problem=message.problem)
                else:
                    self._start_afresh("again", report=message.content)
            self._problems.add(message.problem)

    def _is_one_short_script(self) -> bool:
        """Whether that is all that the model has written since the question."""
        since = self.messages[len(self._asked) :]
        if not self._asked or len(since) != 2 or not isinstance(since[0], ModelReply):
            return False
        blocks = find_code(since[0].content)
        is_script = len(blocks) == 1 and not blocks[0].file_name
        return is_script and blocks[0].code.count("\n") <= _SHORT_SCRIPT

    def _start_afresh(self, wording: str, **fields: str) -> None:
        self._reword(wording, **fields)
        self.temperature = _TEMPERATURES[min(self._fresh_starts, len(_TEMPERATURES) - 1)]
        self._fresh_starts += 1

    def _reword(self, wording: str, **fields: str) -> None:
        *earlier, question = self._asked
        content = prompt(wording, briefing=question.content, **fields)
        self.messages = [*earlier, TextMessage(source="user", content=content)]


def _without_failures(messages: list[BaseMessage]) -> list[BaseMessage]:
    kept: list[BaseMessage] = []
    for message in messages:
        if isinstance(message, ExecutionReport) and message.problem:
            kept.pop()
        else:
            kept.append(message)
    return kept
