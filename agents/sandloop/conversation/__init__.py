"""The one engine: participants, a rule for who speaks next, and a condition for when to stop."""

from .engine import Conversation, Participant, Reply, SpeakerRule, TaskResult, Until
from .speakers import round_robin
from .streaming import CaughtUp, last, paced_stream, stream

__all__ = [
    "CaughtUp",
    "Conversation",
    "Participant",
    "Reply",
    "SpeakerRule",
    "TaskResult",
    "Until",
    "last",
    "paced_stream",
    "round_robin",
    "stream",
]
