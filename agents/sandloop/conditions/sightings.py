"""The conditions that wait for one kind of message, and so remember nothing."""

from collections.abc import Iterable, Sequence

from ..events import BaseMessage, HandoffMessage, StopMessage, TextMessage, ToolCallExecutionEvent
from .base import TerminationCondition, names


class _Sighting(TerminationCondition):
    async def check(self, messages: Sequence[BaseMessage]) -> str | None:
        return next(filter(None, map(self._reason_in, messages)), None)

    def _reason_in(self, message: BaseMessage) -> str | None:
        raise NotImplementedError


class HandoffTermination(_Sighting):
    """Fires on a handoff to `target`, who is usually the user."""

    def __init__(self, target: str) -> None:
        self._target = target

    def _reason_in(self, message: BaseMessage) -> str | None:
        if isinstance(message, HandoffMessage) and message.target == self._target:
            return f"Handoff to {self._target} from {message.source}"
        return None


class SourceMatchTermination(_Sighting):
    """Fires when one of `sources` has spoken."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._sources = names("sources", sources)

    def _reason_in(self, message: BaseMessage) -> str | None:
        return f"'{message.source}' answered" if message.source in self._sources else None


class StopMessageTermination(_Sighting):
    """Fires when an agent replies with a `StopMessage`."""

    def _reason_in(self, message: BaseMessage) -> str | None:
        return "Stop message received" if isinstance(message, StopMessage) else None


class TextMessageTermination(_Sighting):
    """Fires on a `TextMessage` from `source`, or with none from anyone: the task is one too."""

    def __init__(self, source: str | None = None) -> None:
        self._source = source

    def _reason_in(self, message: BaseMessage) -> str | None:
        if isinstance(message, TextMessage) and self._source in (None, message.source):
            return f"Text message received from '{message.source}'"
        return None


class FunctionCallTermination(_Sighting):
    """Fires when the tool of this name has been run, whether or not it failed."""

    def __init__(self, function_name: str) -> None:
        self._name = function_name

    def _reason_in(self, message: BaseMessage) -> str | None:
        results = message.content if isinstance(message, ToolCallExecutionEvent) else ()
        was_run = any(result.name == self._name for result in results)
        return f"Function '{self._name}' was executed" if was_run else None
