"""When a team stops. `base` says what a new condition needs."""

from .base import Scene, TerminatedException, TerminationCondition
from .external import ExternalTermination
from .functional import FunctionalTermination
from .max_message import MaxMessageTermination
from .sightings import (
    FunctionCallTermination,
    HandoffTermination,
    SourceMatchTermination,
    StopMessageTermination,
    TextMessageTermination,
)
from .text_mention import TextMentionTermination
from .timeout import TimeoutTermination
from .token_usage import TokenUsageTermination

__all__ = [
    "ExternalTermination",
    "FunctionCallTermination",
    "FunctionalTermination",
    "HandoffTermination",
    "MaxMessageTermination",
    "Scene",
    "SourceMatchTermination",
    "StopMessageTermination",
    "TerminatedException",
    "TerminationCondition",
    "TextMentionTermination",
    "TextMessageTermination",
    "TimeoutTermination",
    "TokenUsageTermination",
]
