"""Fitting a chat's history to a model."""

from functools import partial
from typing import Any, cast

from ...models import ChatMessage, CreateResult, ModelClient, text_of
from ..chatting.history import newest
from ..chatting.messages import is_execution_report, is_tool_result
from ..feedback import shorten
from ..protocols import Message
from ..window import Prompt, Window

_LEAST_OUTPUT = 200


class ChatWindow(Window):
    """One agent has many chats, so only a prompt that extends the one before counts as grown."""

    def __init__(self, tokens: int | None) -> None:
        super().__init__(tokens)
        self._last_chat: list[ChatMessage] = []
        self._last_tools: object = None

    async def create(
        self, client: ModelClient, prompt: list[Message], **options: Any
    ) -> CreateResult:
        """With the system message, the task, and as many of the newest turns as the model takes."""
        return await self.ask(partial(_within, prompt), partial(self._send, client, options))

    async def _send(
        self, client: ModelClient, options: dict[str, Any], chat: list[ChatMessage]
    ) -> CreateResult:
        created, tools = await client.create(chat, **options), options.get("tools")
        if chat[: len(self._last_chat)] != self._last_chat or tools != self._last_tools:
            self._last_size = self._last_tokens = 0
        self._last_chat, self._last_tools = chat, tools
        return created


async def _within(prompt: list[Message], room: int) -> Prompt:
    if (size := _size(prompt)) > room:
        size = _size(prompt := _fitted(prompt, room))
    return Prompt(cast(list[ChatMessage], prompt), size)


def _fitted(prompt: list[Message], room: int) -> list[Message]:
    head = 2 if prompt[0].get("role") == "system" else 1
    left = room = room - _size(prompt[:head])
    kept = 0
    for message in reversed(prompt[head:]):
        if (left := left - _size([message])) < 0:
            break
        kept += 1
    turns = newest(prompt[head:], max(kept, 1))
    if turns and not kept:
        turns[-1] = _shortened(turns[-1], room - _size(turns[:-1]))
    return prompt[:head] + turns


def _shortened(message: Message, room: int) -> Message:
    """Only output is cut. Half of what someone wrote could change its meaning."""
    if not (is_tool_result(message) or is_execution_report(message)):
        return message
    results = message.get("tool_responses") or []
    cut = message | {"content": shorten(text_of(message), max(room, _LEAST_OUTPUT))}
    if results:
        cut["tool_responses"] = [_shortened(it, room // len(results)) for it in results]
    return cut


def _size(messages: list[Message]) -> int:
    calls = (len(str(it["tool_calls"])) for it in messages if "tool_calls" in it)
    return sum(map(len, map(text_of, messages))) + sum(calls)
