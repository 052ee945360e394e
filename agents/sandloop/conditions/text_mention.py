"""`TextMentionTermination`."""

from collections.abc import Iterable, Sequence

from sandloop_executor.errors import ConfigurationError

from ..agents.memories import MemoryQueryEvent
from ..code_blocks import find_code
from ..events import BaseMessage, CodeExecutionEvent, ExecutionReport, ThoughtEvent
from .base import TerminationCondition, names


class TextMentionTermination(TerminationCondition):
    """Fires when a message or an event holds `text`, outside its code and outside reasoning.

    The task and a program's output count only if `sources` names whose they are. A reply's code
    runs before its mention counts, and if the code fails the mention does not.
    """

    memory = ("awaits_code",)
    awaits_code: bool = False

    def __init__(self, text: str, sources: Iterable[str] | None = None) -> None:
        if not isinstance(text, str) or not text:
            raise ConfigurationError(f"`text` must be the words to wait for, not {text!r}.")
        self._text = text
        self._sources = None if sources is None else names("sources", sources)

    async def check(self, messages: Sequence[BaseMessage]) -> str | None:
        reason = f"Text '{self._text}' mentioned"
        for message in messages:
            if self.awaits_code and isinstance(message, ExecutionReport):
                self.awaits_code = False
                if not message.problem:
                    return reason
            if self._text not in (text := message.to_text()) or not self._counts(message):
                continue
            blocks = find_code(text)
            if text.count(self._text) <= sum(block.code.count(self._text) for block in blocks):
                continue
            if self.awaits_code or not (blocks and self.scene.has_code_to_run()):
                return reason
            self.awaits_code = True
        return None

    def _counts(self, message: BaseMessage) -> bool:
        if isinstance(message, ThoughtEvent | MemoryQueryEvent):
            return False
        if self._sources is not None:
            return message.source in self._sources
        is_output = isinstance(message, ExecutionReport | CodeExecutionEvent)
        return not (is_output or self.scene.is_opening())
