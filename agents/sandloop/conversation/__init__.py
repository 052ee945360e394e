"""The one engine: participants, a rule for who speaks next, and a condition for when to stop."""

from .engine import Conversation, Participant, SpeakerRule, TaskResult, TerminationCondition
from .speakers import round_robin
from .streaming import last, stream

__all__ = [
    "Conversation",
    "Participant",
    "SpeakerRule",
    "TaskResult",
    "TerminationCondition",
    "last",
    "round_robin",
    "stream",
]
