"""`TimeoutTermination`."""

import time
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from sandloop_executor.options import positive

from ..events import BaseMessage
from .base import Scene, TerminationCondition


class TimeoutTermination(TerminationCondition):
    """Fires this long after it was made or reset. In a team only the run's own time counts, and
    the turn that is going on when it runs out is cancelled."""

    is_limit = True
    memory = ("elapsed",)
    elapsed: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0

    def __init__(self, timeout_seconds: float) -> None:
        self._seconds = positive("timeout_seconds", timeout_seconds)
        self._counted_to = time.monotonic()

    async def check(self, messages: Sequence[BaseMessage]) -> str | None:
        before, self._counted_to = self._counted_to, time.monotonic()
        self.elapsed += self._counted_to - before
        if self.elapsed < self._seconds:
            return None
        return f"Timeout of {self._seconds:g} seconds reached"

    def seconds_left(self) -> float:
        return max(self._seconds - self.elapsed - (time.monotonic() - self._counted_to), 0)

    async def begin(self, scene: Scene) -> None:
        self._counted_to = time.monotonic()

    async def reset(self) -> None:
        await super().reset()
        self._counted_to = time.monotonic()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await super().load_state(state)
        self._counted_to = time.monotonic()
