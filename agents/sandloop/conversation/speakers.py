"""Rules for who speaks next."""

from collections.abc import Sequence

from ..events import BaseChatMessage
from .engine import Participant


async def round_robin(
    participants: Sequence[Participant], thread: Sequence[BaseChatMessage]
) -> Participant:
    """In list order. After a message from outside, such as a new task, the first speaks."""
    names = [participant.name for participant in participants]
    if thread and thread[-1].source in names:
        return participants[(names.index(thread[-1].source) + 1) % len(names)]
    return participants[0]
