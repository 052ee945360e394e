"""The transforms that keep a history short."""

import re
import sys
from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any, Protocol

from sandloop_executor.options import count

from ...models import text_of
from ..chatting.messages import is_tool_result
from ..protocols import Message

_TOKEN = re.compile(r" ?(?:[A-Za-z]{1,8}|[0-9]{1,3}|\S)|\s{1,16}")
"""About what a tokenizer gives, with none to download."""


class MessageTransform(Protocol):
    def apply_transform(self, messages: list[Message]) -> list[Message]:
        """It may change what it is given."""

    def get_logs(self, before: list[Message], after: list[Message], /) -> tuple[str, bool]:
        """What to tell the user, and whether there is anything."""


class MessageHistoryLimiter:
    """The last `max_messages`, and more if that would part a tool's result from its call."""

    def __init__(self, max_messages: int | None = None, keep_first_message: bool = False) -> None:
        self._most, self._head = _limit("max_messages", max_messages), int(keep_first_message)

    def apply_transform(self, messages: list[Message]) -> list[Message]:
        start = max(len(messages) - max(self._most - self._head, 1), 0)
        start = _with_its_call(messages, start)
        return messages[: min(self._head, start)] + messages[start:]

    def get_logs(self, before: list[Message], after: list[Message], /) -> tuple[str, bool]:
        return f"Kept {len(after)} of {len(before)} messages.", len(after) < len(before)


class MessageTokenLimiter:
    """The start of each message, newest first, until `max_tokens` are spent.

    A history of fewer than `min_tokens` is left alone. So is a message that matches `filter_dict`,
    such as `{"role": ["system"]}`, or without `exclude_filter` one that does not. Tokens are
    estimated, alike for every `model`.
    """

    def __init__(
        self,
        max_tokens_per_message: int | None = None,
        max_tokens: int | None = None,
        min_tokens: int | None = None,
        model: str | None = None,
        filter_dict: Mapping[str, str | Collection[Any]] | None = None,
        exclude_filter: bool = True,
    ) -> None:
        self._each = _limit("max_tokens_per_message", max_tokens_per_message)
        self._total = _limit("max_tokens", max_tokens)
        self._least = count("min_tokens", min_tokens or 0, least=0)
        self._filter = {k: [v] if isinstance(v, str) else v for k, v in (filter_dict or {}).items()}
        self._spares_matches = exclude_filter

    def apply_transform(self, messages: list[Message]) -> list[Message]:
        if self._least and _tokens(messages) < self._least:
            return messages
        start, left, kept = len(messages), self._total, []
        while start and left > 0:
            start -= 1
            message = messages[start]
            kept.append(message if self._spares(message) else _cut(message, min(self._each, left)))
            left -= _tokens(kept[-1:])
        calls = messages[_with_its_call(messages, start) : start]
        return [_cut(message, 0) for message in calls] + kept[::-1]

    def get_logs(self, before: list[Message], after: list[Message], /) -> tuple[str, bool]:
        had, has = _tokens(before), _tokens(after)
        return f"Kept about {has:,} of {had:,} tokens.", has < had

    def _spares(self, message: Message) -> bool:
        matches = all(message.get(key) in values for key, values in self._filter.items())
        return bool(self._filter) and matches == self._spares_matches


def _limit(name: str, given: int | None) -> int:
    return sys.maxsize if given is None else count(name, given, least=1)


def _with_its_call(messages: list[Message], start: int) -> int:
    while 0 < start < len(messages) and is_tool_result(messages[start]):
        start -= 1
    return start


def _tokens(messages: list[Message]) -> int:
    return sum(len(_TOKEN.findall(text_of(message))) for message in messages)


def _cut(message: Message, tokens: int) -> Message:
    def start_of(text: str) -> str:
        return "".join(it[0] for it in islice(_TOKEN.finditer(text), tokens))

    cut, content = dict(message), message.get("content")
    if isinstance(content, str):
        cut["content"] = start_of(content)
    elif isinstance(content, list):
        cut["content"] = [
            part | {"text": start_of(part["text"])} if "text" in part else part for part in content
        ]
    if results := message.get("tool_responses"):  # These are what a model is sent.
        cut["tool_responses"] = [_cut(it, max(tokens // len(results), 1)) for it in results]
    return cut
