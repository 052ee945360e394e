"""Keeping a prompt within the model's context. Sizes are in characters: tokenizers differ."""

import dataclasses
import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from ..events import (
    BaseMessage,
    MultiModalMessage,
    TextMessage,
    ToolCallExecutionEvent,
    ToolCallRequestEvent,
)
from ..models import ChatMessage, CreateResult, PromptTooLongError, Usage
from .feedback import shorten

CHARACTERS_PER_TOKEN = 2
"""Few, because tables of numbers take far more tokens than prose."""
_TOKENS_FOR_THE_REPLY = 1024
_SIZE_OF_A_PICTURE = 1500
_LEAST_WINDOW = 500
_LEAST_ROOM = 1000
_CLEAR_GROWTH = 200


class Prompt(NamedTuple):
    chat: list[ChatMessage]
    size: int


class Window:
    """How much a model takes. Most servers do not say, so it is learnt from how they answer.

    Only prompts that `grow` from one to the next can show that a server cuts them in silence.
    """

    def __init__(self, tokens: int | None, grow: bool = True) -> None:
        self._room = room_in(tokens)
        self._grow = grow
        self._last_size = self._last_tokens = 0

    async def ask(
        self,
        prompt_within: Callable[[int], Awaitable[Prompt]],
        send: Callable[[list[ChatMessage]], Awaitable[CreateResult]],
    ) -> CreateResult:
        """Ask, and ask again with less for as long as the prompt turns out not to fit."""
        wasted: Usage | None = None
        while True:
            chat, size = await prompt_within(self._room)
            try:
                created = await send(chat)
            except PromptTooLongError:
                self._room = min(size, self._room) * 2 // 3
                if self._room < _LEAST_ROOM:
                    raise
                continue
            if wasted:
                return created.model_copy(update={"usage": wasted + created.usage})
            if not self._was_cut(size, created.usage):
                return created
            wasted = created.usage

    def _was_cut(self, size: int, usage: Usage) -> bool:
        """Note an answer. A longer prompt that took no more tokens lost its start on the server."""
        if not self._grow or usage.estimated or usage.prompt_tokens < _LEAST_WINDOW:
            return False
        if size <= self._last_size or usage.prompt_tokens > self._last_tokens:
            self._last_size, self._last_tokens = size, usage.prompt_tokens
            return False
        if size <= self._last_size * 1.1 + _CLEAR_GROWTH:
            return False  # The mark stays, so that small steps add up.
        # The marked prompt may have been cut already, at a point between it and the one before.
        self._room = self._last_size * 3 // 4
        return True


def room_in(tokens: int | None) -> int:
    """For the prompt, in a context of that size."""
    return (tokens - _TOKENS_FOR_THE_REPLY) * CHARACTERS_PER_TOKEN if tokens else sys.maxsize


def size_of(message: BaseMessage) -> int:
    match message:
        case TextMessage():
            return len(message.content)
        case ToolCallRequestEvent():
            return len(message.thought) + sum(len(it.name + it.arguments) for it in message.content)
        case ToolCallExecutionEvent():
            return sum(len(result.content) for result in message.content)
        case MultiModalMessage():
            parts = message.content
            return sum(len(it) if isinstance(it, str) else _SIZE_OF_A_PICTURE for it in parts)
    return len(message.to_model_text())


def fitted(
    messages: Sequence[BaseMessage], room: int, asked: int | None = None
) -> Sequence[BaseMessage]:
    """The task, the latest question and the newest turns; the oldest of the rest go first.

    A call goes only with its result. `asked` is where that question is, if the caller knows.
    """
    count = start = len(messages)
    if asked is None:
        asked = next((n for n in reversed(range(count)) if messages[n].source == "user"), 0)
    pinned = sorted({0, asked}) if messages else []
    left = room - sum(size_of(messages[n]) for n in pinned)
    while start:
        step = 2 if start > 1 and isinstance(messages[start - 1], ToolCallExecutionEvent) else 1
        size = sum(size_of(messages[n]) for n in range(start - step, start) if n not in pinned)
        if size > left and start <= count - 2:
            break
        start, left = start - step, left - size
    kept = [*(messages[n] for n in pinned if n < start), *messages[start:]]
    if left >= 0 or not kept:
        return kept
    share = _fair_share([size_of(message) for message in kept], room)
    return [_shortened(message, share) for message in kept]


def _fair_share(sizes: list[int], room: int) -> int:
    """The length to which the longest must be cut, so that the short ones stay whole."""
    for done, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - done) > room:
            return max(room // (len(sizes) - done) - 20, 100)
        room -= size
    return max(sizes)


def _shortened(message: BaseMessage, room: int) -> BaseMessage:
    match message:
        case ToolCallRequestEvent() | MultiModalMessage():
            return message
        case ToolCallExecutionEvent(content=results):
            each = max(room // max(len(results), 1), 100)
            cut = [dataclasses.replace(it, content=shorten(it.content, each)) for it in results]
            return message.model_copy(update={"content": cut})
    return TextMessage(source=message.source, content=shorten(message.to_model_text(), room))
