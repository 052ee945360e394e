"""What participants do on the way to a message, and what is only there for whoever watches."""

import logging

from sandloop_executor.progress import Progress, log_progress
from sandloop_executor.result import ExecutionResult

from ..code_blocks import CodeBlock
from ..models import FunctionCall, FunctionExecutionResult
from .base import BaseAgentEvent, Event


class TurnStartedEvent(Event, frozen=True):
    pass


class SelectSpeakerEvent(BaseAgentEvent, frozen=True):
    content: list[str]


class ModelClientStreamingChunkEvent(Event, frozen=True):
    content: str
    requested: bool = True
    """False if the agent was given no `model_client_stream`. A team then leaves it out."""
    is_first: bool = False
    """It begins a reply. Pieces before it that came to no message are of one that was dropped."""


class ThoughtEvent(BaseAgentEvent, frozen=True):
    """A model's reasoning, or what it wrote beside its tool calls."""

    content: str


class ToolCallRequestEvent(BaseAgentEvent, frozen=True):
    content: list[FunctionCall]
    thought: str = ""
    """What the model wrote beside the calls."""


class ToolCallExecutionEvent(BaseAgentEvent, frozen=True):
    content: list[FunctionExecutionResult]


class UsageEvent(BaseAgentEvent, frozen=True):
    """A model call whose reply is no message, such as the choice of a speaker."""

    content: str
    """The reply."""

    @property
    def is_detail(self) -> bool:
        return True


class CodeGenerationEvent(BaseAgentEvent, frozen=True):
    content: str
    code_blocks: list[CodeBlock]
    retry_attempt: int


class CodeStartedEvent(Event, frozen=True):
    block: CodeBlock


class CodeOutputEvent(Event, frozen=True):
    content: str


class CodeExecutionEvent(BaseAgentEvent, frozen=True):
    block: CodeBlock
    position: int | None
    """Which of its reply's blocks this is. None for one that Sandloop added."""
    result: ExecutionResult
    digests: dict[str, str]
    """The SHA-256 of each file that it wrote."""
    pictures: dict[str, str]
    """The first few of those that are small PNG or JPEG pictures, in base64."""
    retry_attempt: int | None = None
    """Counted from 0, if the executor wrote the code itself."""

    @property
    def is_detail(self) -> bool:
        return self.retry_attempt is None  # The executor's report then says the same.

    def to_text(self) -> str:
        return self.result.output


class InputRequestedEvent(Event, frozen=True):
    """The run waits for the user's answer to this."""

    prompt: str
    block: CodeBlock | None = None
    """The block that they are asked to approve, if that is the question."""


class UserInputRequestedEvent(BaseAgentEvent, InputRequestedEvent, frozen=True):
    """It is the user's turn to speak."""

    content: str = ""
    request_id: str


class ProgressEvent(Event, frozen=True):
    progress: Progress


class NoticeEvent(Event, frozen=True):
    """Something that the user should know, and that belongs to no message."""

    content: str


def log_event(event: Event) -> None:
    """For callers who do not read the events: what they should hear all the same."""
    if isinstance(event, ProgressEvent):
        log_progress(event.progress)
    elif isinstance(event, NoticeEvent):
        logging.getLogger("sandloop").warning("%s", event.content)
