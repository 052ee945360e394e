"""Everything that a run yields. The terminal and every other consumer read this one stream.

base       what all events share, and their JSON form
messages   what participants say to each other
actions    what they do on the way, and what is only there for whoever watches
"""

from .actions import (
    CodeExecutionEvent,
    CodeGenerationEvent,
    CodeOutputEvent,
    CodeStartedEvent,
    InputRequestedEvent,
    ModelClientStreamingChunkEvent,
    NoticeEvent,
    ProgressEvent,
    SelectSpeakerEvent,
    ThoughtEvent,
    ToolCallExecutionEvent,
    ToolCallRequestEvent,
    TurnStartedEvent,
    UsageEvent,
    UserInputRequestedEvent,
    log_event,
)
from .base import BaseAgentEvent, BaseChatMessage, BaseMessage, Emit, Event
from .messages import (
    ExecutionReport,
    HandoffMessage,
    ModelReply,
    MultiModalMessage,
    PlanMessage,
    StopMessage,
    StructuredMessage,
    TextMessage,
    ToolCallSummaryMessage,
)

__all__ = [
    "BaseAgentEvent",
    "BaseChatMessage",
    "BaseMessage",
    "CodeExecutionEvent",
    "CodeGenerationEvent",
    "CodeOutputEvent",
    "CodeStartedEvent",
    "Emit",
    "Event",
    "ExecutionReport",
    "HandoffMessage",
    "InputRequestedEvent",
    "ModelClientStreamingChunkEvent",
    "ModelReply",
    "MultiModalMessage",
    "NoticeEvent",
    "PlanMessage",
    "ProgressEvent",
    "SelectSpeakerEvent",
    "StopMessage",
    "StructuredMessage",
    "TextMessage",
    "ThoughtEvent",
    "ToolCallExecutionEvent",
    "ToolCallRequestEvent",
    "ToolCallSummaryMessage",
    "TurnStartedEvent",
    "UsageEvent",
    "UserInputRequestedEvent",
    "log_event",
]
