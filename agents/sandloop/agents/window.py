"""Keeping a prompt within the model's context. Sizes are in characters: tokenizers differ."""

import sys
from collections.abc import Sequence

from ..events import BaseChatMessage
from ..models import Usage
from .feedback import shorten

_CHARACTERS_PER_TOKEN = 2
"""Few, because tables of numbers take far more tokens than prose."""
_TOKENS_FOR_THE_REPLY = 1024
_LEAST_WINDOW = 500
_LEAST_ROOM = 1000
_CLEAR_GROWTH = 200


class Window:
    """How much a model takes. Most servers do not say, so it is learnt from how they answer."""

    def __init__(self, tokens: int | None) -> None:
        self.room = (
            (tokens - _TOKENS_FOR_THE_REPLY) * _CHARACTERS_PER_TOKEN if tokens else sys.maxsize
        )
        self._last_size = self._last_tokens = 0

    def refused(self, size: int) -> bool:
        """Note that a prompt was too long. False if no shorter one is worth trying."""
        self.room = min(size, self.room) * 2 // 3
        return self.room >= _LEAST_ROOM

    def was_cut(self, size: int, usage: Usage) -> bool:
        """Note an answer. A longer prompt that took no more tokens lost its start on the server."""
        if usage.estimated or usage.prompt_tokens < _LEAST_WINDOW:
            return False
        if (
            size > self._last_size * 1.1 + _CLEAR_GROWTH
            and usage.prompt_tokens <= self._last_tokens
        ):
            # The last prompt may have been cut already, at a point between it and the one before.
            self.room = self._last_size * 3 // 4
            return True
        self._last_size, self._last_tokens = size, usage.prompt_tokens
        return False


def fitted(messages: Sequence[BaseChatMessage], room: int) -> Sequence[BaseChatMessage]:
    """The task, the latest question and the newest turns; the oldest of the rest go first."""
    excess = sum(len(message.content) for message in messages) - room
    if excess <= 0:
        return messages
    asked = max((n for n, message in enumerate(messages) if message.source == "user"), default=0)
    kept = []
    for n, message in enumerate(messages):
        if excess > 0 and n not in (0, asked) and n < len(messages) - 2:
            excess -= len(message.content)
        else:
            kept.append(message)
    if excess <= 0:
        return kept
    share = _fair_share([len(message.content) for message in kept], room)
    return [it.model_copy(update={"content": shorten(it.content, share)}) for it in kept]


def _fair_share(sizes: list[int], room: int) -> int:
    """The length to which the longest must be cut, so that the short ones stay whole."""
    for done, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - done) > room:
            return max(room // (len(sizes) - done) - 20, 100)
        room -= size
    return max(sizes)
