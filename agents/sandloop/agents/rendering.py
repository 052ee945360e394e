"""From messages to the turns that a model reads."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..events import BaseMessage, MultiModalMessage, ToolCallExecutionEvent, ToolCallRequestEvent
from ..models import ChatMessage, as_parts
from ..models.history import has_several_voices
from .window import Prompt, size_of


class Rendering:
    """A conversation as `own_name` sees it. It can be added to, at the cost of what is new.

    With `named`, the others' turns say whose they are. Nameless turns from one side are joined,
    since some servers refuse two in a row.
    """

    def __init__(self, own_name: str, named: bool, messages: Iterable[BaseMessage] = ()) -> None:
        self.own_name, self.named = own_name, named
        self.count = self.size = 0
        self._chat: list[ChatMessage] = []
        self.extend(messages)

    def prompt(self) -> Prompt:
        return Prompt(self._chat.copy(), self.size)

    def extend(self, messages: Iterable[BaseMessage]) -> None:
        for message in messages:
            self.count += 1
            if isinstance(message, _NOT_TEXT):
                self._chat += self._turns(message)
                self.size += size_of(message)
            else:
                self._add_text(message.source, message.to_model_text() or "(nothing)")

    def _add_text(self, source: str, text: str) -> None:
        turn = self._turn(source, text)
        before = self._chat[-1] if self._chat else turn
        if (
            before is not turn
            and len(before) == len(turn) == 2
            and before["role"] == turn["role"]
            and isinstance(before["content"], str)
        ):
            text = f"\n\n{text}"
            self._chat[-1] = self._turn(source, before["content"] + text)
        else:
            self._chat.append(turn)
        self.size += len(text)

    def _turn(self, source: str, text: str) -> ChatMessage:
        if source == self.own_name:
            return {"role": "assistant", "content": text}
        if self.named:
            return {"role": "user", "content": text, "name": source}
        return {"role": "user", "content": text}

    def _turns(
        self, message: ToolCallRequestEvent | ToolCallExecutionEvent | MultiModalMessage
    ) -> list[ChatMessage]:
        if isinstance(message, ToolCallRequestEvent):
            calls = [call.as_tool_call() for call in message.content]
            return [{"role": "assistant", "content": message.thought, "tool_calls": calls}]
        if isinstance(message, ToolCallExecutionEvent):
            return [result.as_message() for result in message.content]
        turn = self._turn(message.source, message.to_text())
        if turn["role"] == "user":  # Servers take pictures from that side only.
            turn["content"] = as_parts(message.content)
        return [turn]


def unlabelled(reply: str, author: str, prompt: Iterable[Mapping[str, Any]]) -> str:
    """Where the others' turns start with their names, a small model starts with its own."""
    is_copied = reply.startswith(label := f"{author}:") and has_several_voices(prompt)
    return reply.removeprefix(label).lstrip() if is_copied else reply


_NOT_TEXT = (ToolCallRequestEvent, ToolCallExecutionEvent, MultiModalMessage)
