"""Noticing that a chat has stopped getting anywhere."""

import re
from collections import deque
from collections.abc import Hashable
from enum import Enum, auto

from ..protocols import Message
from .messages import calls_in, is_empty

_CYCLES = (2, 4, 6)
"""The lengths, in messages, of the loops that are looked for."""
_REPEATS = 3
_SAME_FAILURES = 4
_EXCEPTION = re.compile(r"^[\w.]*(?:Error|Exception)\b.*", re.M)
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")


class Limit(Enum):
    """How far the program has said how long its chat should be. The more, the less is cut."""

    NONE = auto()
    CEILING = auto()
    """`max_consecutive_auto_reply` or `max_round`."""
    LENGTH = auto()
    """`max_turns`."""


class Stalls:
    """Looks only at the last few messages, so its cost does not grow with the chat."""

    def __init__(self, limit: Limit) -> None:
        self._limit = limit
        self.forget()

    def forget(self) -> None:
        """A person has had their say, and may go on for as long as they like."""
        self._recent: deque[object] = deque([None] * max(_CYCLES), maxlen=max(_CYCLES))
        self._echoes = dict.fromkeys(_CYCLES, 0)
        self._last_had_model = False
        self._failure: Hashable = None
        self.same_failures = 0

    def after_message(self, speaker: object, has_model: bool, message: Message) -> str | None:
        """Why this message should be the last, if it should."""
        if self._limit is Limit.LENGTH:
            return None
        calls = [(call.name, call.arguments) for call in calls_in(message)]
        said, recent = (speaker, message.get("content"), calls), self._recent
        model_repeats = self._last_had_model and recent[-1] == recent[-3]
        is_idle = said == recent[-2] and is_empty(message)
        for length, echoes in self._echoes.items():
            self._echoes[length] = echoes + 1 if said == recent[-length] else 0
        recent.append(said)
        self._last_had_model = has_model
        if is_idle and (self._limit is Limit.NONE or model_repeats):
            return "Only empty messages were left to send."
        if self._limit is Limit.NONE and any(
            echoes >= length * _REPEATS for length, echoes in self._echoes.items()
        ):
            return "The same messages kept coming back."
        return None

    def after_code(self, code: Hashable, exit_code: int, output: str) -> str | None:
        """The same, for the report on some code. Under a ceiling, new code is a new attempt."""
        error = _ADDRESS.sub("", (_EXCEPTION.findall(output) or [output])[-1]) if exit_code else ""
        failure = (exit_code, error, None if self._limit is Limit.NONE else code)
        earlier = self.same_failures if failure == self._failure else 0
        self._failure, self.same_failures = failure, earlier + 1 if exit_code else 0
        if self.same_failures >= _SAME_FAILURES and self._limit is not Limit.LENGTH:
            return f"Stuck: the code failed in the same way {self.same_failures} times in a row."
        return None
