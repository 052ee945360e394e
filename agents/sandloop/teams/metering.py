"""Holding all of a team's model calls to a run's limits."""

from collections.abc import Sequence
from typing import Any

from ..models import ChatMessage, CreateResult, ModelClient, Usage
from ..task.options import Limits


class LimitReached(Exception):
    """The message says which."""


class Meter:
    def __init__(self, limits: Limits, spent: Sequence[Usage]) -> None:
        self.limits, self.replies, self.usage = limits, len(spent), Usage.total(spent)


class MeteredClient:
    """Raises LimitReached in place of a call that the limits do not allow."""

    def __init__(self, client: ModelClient, meter: Meter) -> None:
        self.model, self.context_window = client.model, client.context_window
        self._client, self._meter = client, meter

    async def create(self, messages: Sequence[ChatMessage], **options: Any) -> CreateResult:
        meter = self._meter
        if limit := meter.limits.reached(meter.replies, meter.usage):
            raise LimitReached(f"Reached the limit of {limit}")
        created = await self._client.create(messages, **options)
        meter.replies += 1
        meter.usage += created.usage
        return created

    async def close(self) -> None:
        """The client is the run's to close."""
