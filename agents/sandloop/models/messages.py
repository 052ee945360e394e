"""AutoGen 0.6's message objects. A client takes them beside `ChatMessage` dicts."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from .image import Image, as_parts
from .protocol import ChatMessage, FunctionCall, FunctionExecutionResult


class LLMMessage(BaseModel, extra="forbid", defer_build=True):
    def as_messages(self) -> list[ChatMessage]:
        raise NotImplementedError


class SystemMessage(LLMMessage):
    content: str

    def as_messages(self) -> list[ChatMessage]:
        return [{"role": "system", "content": self.content}]


class UserMessage(LLMMessage):
    content: str | list[str | Image]
    source: str = "user"

    def as_messages(self) -> list[ChatMessage]:
        content = self.content if isinstance(self.content, str) else as_parts(self.content)
        return [{"role": "user", "content": content, "name": self.source}]


class AssistantMessage(LLMMessage):
    content: str | list[FunctionCall]
    source: str = "assistant"
    thought: str | None = None

    def as_messages(self) -> list[ChatMessage]:
        if isinstance(self.content, str):
            return [{"role": "assistant", "content": self.content}]
        calls = [call.as_tool_call() for call in self.content]
        return [{"role": "assistant", "content": self.thought, "tool_calls": calls}]


class FunctionExecutionResultMessage(LLMMessage):
    content: list[FunctionExecutionResult]

    def as_messages(self) -> list[ChatMessage]:
        return [result.as_message() for result in self.content]


AnyMessage = Mapping[str, Any] | LLMMessage
