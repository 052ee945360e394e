"""How long the host waits for a guest, whatever the guest sends. Each ends in TimeoutError."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from types import TracebackType
from typing import Protocol, Self

from .bridge import WAKE_INTERVAL
from .options import MIB

GRACE = 5.0
"""How long after a block's own limit the host stops believing that the guest will end it."""
LONGEST_STALL = 30.0
_SLOWEST_TRANSFER = 1 * MIB
_SLOWEST_STEP = 0.005


class BlockClock:
    """The host's own, later deadline for a block."""

    def __init__(self, timeout: float) -> None:
        self._now = asyncio.get_running_loop().time
        self._limit = self._now() + timeout
        self._deadline = asyncio.timeout_at(self._limit + GRACE)

    async def __aenter__(self) -> Self:
        await self._deadline.__aenter__()
        self._keep_awake()
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._waking.cancel()
        await self._deadline.__aexit__(kind, error, traceback)

    def _keep_awake(self) -> None:
        """Jupyter acts on the interrupt of a cell that awaits only when its loop next wakes."""
        self._waking = asyncio.get_running_loop().call_later(WAKE_INTERVAL, self._keep_awake)

    @property
    def is_up(self) -> bool:
        """Whether the guest should have stopped the block by now."""
        return self._now() >= self._limit

    def stop_now(self) -> None:
        if not self.is_up:
            self._limit = self._now()
            if self._deadline.when() is not None:
                self._deadline.reschedule(self._limit + GRACE)

    async def excuse(self, work: Awaitable[None]) -> None:
        """Await work of the host's own, whose slowness is not the guest's fault."""
        self._deadline.reschedule(None)
        await work
        self._deadline.reschedule(max(self._limit, self._now()) + GRACE)


class Progress(Protocol):
    def __call__(self, size: int, steps: int) -> None: ...


@asynccontextmanager
async def transfer() -> AsyncIterator[Progress]:
    """A deadline that moves on as bytes and files cross. Time cannot be saved up for a stall."""
    now = asyncio.get_running_loop().time
    due = now() + LONGEST_STALL

    def progress(size: int, steps: int) -> None:
        nonlocal due
        due = min(due + size / _SLOWEST_TRANSFER + steps * _SLOWEST_STEP, now() + LONGEST_STALL)
        # Setting a timer for each small file would cost as much as writing it.
        if due - (deadline.when() or 0) > LONGEST_STALL / 100 and not deadline.expired():
            deadline.reschedule(due)

    async with asyncio.timeout_at(due) as deadline:
        yield progress
