"""Everything that a run yields. The terminal and every other consumer read this one stream.

Messages are what participants say to each other. The other events are for whoever is watching.
"""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel, computed_field

from sandloop_executor.progress import Progress
from sandloop_executor.result import ExecutionResult

from .code_blocks import CodeBlock
from .models import Usage

_TYPES: dict[str, "type[Event]"] = {}


class Event(BaseModel, frozen=True):
    source: str
    """The name of the participant that it comes from, or `user`, or `sandloop`."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def type(self) -> str:
        """The class's name, which tags the event's JSON form."""
        return self.__class__.__name__

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @staticmethod
    def load(dumped: Mapping[str, Any]) -> "Event":
        return _TYPES[dumped["type"]].model_validate(dumped)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _TYPES.setdefault(cls.__name__, cls)


Emit = Callable[[Event], None]
"""Takes an event, from any thread, without waiting."""


class BaseChatMessage(Event, frozen=True):
    """What one participant says to the others."""

    content: Any
    models_usage: Usage | None = None

    def to_text(self) -> str:
        return str(self.content)


class TextMessage(BaseChatMessage, frozen=True):
    content: str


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


class StopMessage(BaseChatMessage, frozen=True):
    """Word that the conversation is over, and why."""

    content: str


class TurnStartedEvent(Event, frozen=True):
    pass


class ModelClientStreamingChunkEvent(Event, frozen=True):
    content: str


class CodeStartedEvent(Event, frozen=True):
    block: CodeBlock


class CodeOutputEvent(Event, frozen=True):
    content: str


class CodeExecutionEvent(Event, frozen=True):
    block: CodeBlock
    position: int | None
    """Which of its reply's blocks this is. None for one that Sandloop added."""
    result: ExecutionResult
    digests: dict[str, str]
    """The SHA-256 of each file that it wrote."""
    pictures: dict[str, str]
    """The first few of those that are small PNG or JPEG pictures, in base64."""


class InputRequestedEvent(Event, frozen=True):
    """The run waits for the user's answer to this."""

    prompt: str


class ProgressEvent(Event, frozen=True):
    progress: Progress


class NoticeEvent(Event, frozen=True):
    """Something that the user should know, and that belongs to no message."""

    content: str
