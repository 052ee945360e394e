"""AutoGen 0.6's `memory=`: what an assistant's model is told anew at each turn."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any

from pydantic import BaseModel

from ..cancellation import CancellationToken
from ..events import BaseAgentEvent, BaseMessage
from ..models import Image, SystemMessage
from .context import ChatCompletionContext


class MemoryMimeType(Enum):
    TEXT = "text/plain"
    JSON = "application/json"
    MARKDOWN = "text/markdown"
    IMAGE = "image/*"
    BINARY = "application/octet-stream"


class MemoryContent(BaseModel, defer_build=True, ser_json_bytes="base64"):
    content: str | bytes | dict[str, Any] | Image
    mime_type: MemoryMimeType | str = MemoryMimeType.TEXT
    metadata: dict[str, Any] | None = None


class MemoryQueryResult(BaseModel, defer_build=True):
    results: list[MemoryContent]


class UpdateContextResult(BaseModel, defer_build=True):
    memories: MemoryQueryResult


class MemoryQueryEvent(BaseAgentEvent, frozen=True):
    """What one memory gave for this turn."""

    content: list[MemoryContent]

    def to_text(self) -> str:
        return "\n".join(str(it.content) for it in self.content)


class Memory(ABC):
    """An agent calls only `update_context`. How a store is filled is its own affair."""

    @abstractmethod
    async def update_context(self, model_context: ChatCompletionContext) -> UpdateContextResult:
        """Read the conversation, add to it what the model should know, and return that."""


class ListMemory(Memory):
    """Tells the model all that was added, oldest first."""

    def __init__(
        self, name: str | None = None, memory_contents: Iterable[MemoryContent] | None = None
    ) -> None:
        self.name, self.content = name or "memory", list(memory_contents or ())

    async def update_context(self, model_context: ChatCompletionContext) -> UpdateContextResult:
        found = await self.query()
        if listed := "".join(f"\n- {it.content!s}" for it in found.results):
            await model_context.add_message(SystemMessage(content=f"Bear these in mind:{listed}"))
        return UpdateContextResult(memories=found)

    async def query(self, query: object = "", *_: object, **__: object) -> MemoryQueryResult:
        return MemoryQueryResult(results=self.content)

    async def add(
        self, content: MemoryContent, cancellation_token: CancellationToken | None = None
    ) -> None:
        self.content.append(MemoryContent.model_validate(content))

    async def clear(self) -> None:
        self.content = []

    async def close(self) -> None:
        """There is nothing to release."""


async def recall(
    memory: Memory, said: Sequence[BaseMessage], source: str
) -> tuple[list[str], MemoryQueryEvent]:
    """What it adds to a copy of the conversation. In the real one, that would pile up."""
    copy = ChatCompletionContext(said)
    found = await memory.update_context(copy)
    notes = [message.to_model_text() for message in copy.messages[len(said) :]]
    return notes, MemoryQueryEvent(source=source, content=found.memories.results if found else [])
