"""What participants say to each other."""

from typing import Generic, TypeVar

from pydantic import BaseModel, Field

from sandloop_executor.result import ExecutionResult

from ..models import FunctionCall, FunctionExecutionResult, Image, UserMessage
from .base import BaseChatMessage

Content = TypeVar("Content", bound=BaseModel)


class TextMessage(BaseChatMessage, frozen=True):
    content: str

    def to_runnable_text(self) -> str:
        return self.content


class ModelReply(TextMessage, frozen=True):
    finish_reason: str = "stop"

    @property
    def is_whole(self) -> bool:
        return self.finish_reason not in ("length", "content_filter") and bool(self.content.strip())


class ExecutionReport(TextMessage, frozen=True):
    """What came of the code in a reply. `content` is the same, told briefly for a model."""

    results: list[ExecutionResult]
    problem: str | None = None
    """One line on what is wrong. The same fault gives the same line."""
    declined: bool = False
    """The user refused a block, and gave no instruction in its place."""

    def to_runnable_text(self) -> str:
        return ""  # What a program prints is never run.


class PlanMessage(TextMessage, frozen=True):
    """An orchestrator's facts and plan."""

    def to_runnable_text(self) -> str:
        return ""


class MultiModalMessage(BaseChatMessage, frozen=True):
    content: list[str | Image]

    def to_text(self) -> str:
        return "\n".join(part if isinstance(part, str) else "<image>" for part in self.content)

    def to_model_message(self) -> UserMessage:
        return UserMessage(source=self.source, content=self.content)


class StructuredMessage(BaseChatMessage, Generic[Content], frozen=True):
    """Make one as `StructuredMessage[YourModel](...)`."""

    content: Content
    format_string: str | None = None
    """How it reads as text, with the content's fields in braces. By default it is JSON."""

    def to_text(self) -> str:
        if self.format_string is None:
            return self.content.model_dump_json()
        return self.format_string.format(**self.content.model_dump())


class StopMessage(BaseChatMessage, frozen=True):
    """Word that the conversation is over, and why."""

    content: str


class HandoffMessage(BaseChatMessage, frozen=True):
    """Passes the conversation on to `target`."""

    content: str
    target: str
    context: list[TextMessage] = Field(default_factory=list)
    """What the sender wrote, and what its tools gave, in the same turn."""

    def to_model_text(self) -> str:
        return "\n\n".join([*(message.content for message in self.context), self.content])

    def to_runnable_text(self) -> str:
        return "\n\n".join(it.content for it in self.context if it.source == self.source)


class ToolCallSummaryMessage(BaseChatMessage, frozen=True):
    """The results of a turn's tool calls, as its reply."""

    content: str
    tool_calls: list[FunctionCall]
    results: list[FunctionExecutionResult]
