"""`MaxMessageTermination`."""

from collections.abc import Sequence

from pydantic import NonNegativeInt

from sandloop_executor.options import count

from ..events import BaseChatMessage, BaseMessage
from .base import TerminationCondition


class MaxMessageTermination(TerminationCondition):
    """Fires once a run has this many messages. The task counts, and events do if asked."""

    is_limit = True
    memory = ("message_count",)
    message_count: NonNegativeInt = 0

    def __init__(self, max_messages: int, include_agent_event: bool = False) -> None:
        self._most = count("max_messages", max_messages, least=1)
        self._counted = BaseMessage if include_agent_event else BaseChatMessage

    async def check(self, messages: Sequence[BaseMessage]) -> str | None:
        self.message_count += sum(isinstance(message, self._counted) for message in messages)
        if self.message_count < self._most:
            return None
        return f"Maximum number of messages ({self._most}) reached"
