"""`AsyncSandboxPool`: sandboxes that are started before they are needed."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self, Unpack

from .cancellation import to_the_end
from .errors import ConfigurationError, SandboxError
from .options import SandboxOptions, Settings, count
from .progress import OnProgress, log_progress
from .sandbox import AsyncSandbox, StrPath


class AsyncSandboxPool:
    """Keeps `size` sandboxes ready. Each is handed out once and then destroyed.

    At most `size` are in use at a time; further callers wait their turn. A sandbox that cannot
    start raises its error in the caller who would have got it, and the pool carries on.
    """

    def __init__(
        self,
        size: int = 4,
        *,
        on_progress: OnProgress = log_progress,
        **options: Unpack[SandboxOptions],
    ) -> None:
        self.size = count("size", size, least=1)
        if Settings.of(options).work_dir:
            raise ConfigurationError(
                "A pool's sandboxes cannot share a work directory. "
                "Give one to each: `pool.sandbox(work_dir=...)`."
            )
        self._options, self._on_progress = options, on_progress
        self._ahead: deque[tuple[AsyncSandbox, asyncio.Task[None]]] = deque()
        self._in_use: set[AsyncSandbox] = set()
        self._turns = asyncio.Semaphore(self.size)
        self._closed = False
        self._owner = os.getpid()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def start(self) -> None:
        """Fill the pool, and wait until all of it is ready."""
        self._check_open()
        self._fill()
        try:
            await asyncio.gather(*(starting for _, starting in self._ahead))
        except BaseException:
            await self.close()
            raise

    @asynccontextmanager
    async def sandbox(self, *, work_dir: StrPath | None = None) -> AsyncIterator[AsyncSandbox]:
        box = await self.take(work_dir)
        try:
            yield box
        finally:
            await self.retire(box)

    async def take(self, work_dir: StrPath | None = None) -> AsyncSandbox:
        """A fresh sandbox, which must go to `retire` afterwards."""
        self._check_open()
        await self._turns.acquire()
        if self._closed:
            self._turns.release()
            self._check_open()
        if not self._ahead:
            self._fill()
        box, starting = self._ahead.popleft()
        self._in_use.add(box)
        self._fill_soon()
        try:
            if starting.done() and starting.exception():
                await box.start()  # What stopped it a while ago may have been put right.
            else:
                await starting
            self._check_open()
            if work_dir is not None:
                box.move_to(work_dir)
        except BaseException:
            await self.retire(box)
            raise
        return box

    async def retire(self, box: AsyncSandbox) -> None:
        try:
            await box.close()
        finally:
            self._in_use.remove(box)
            self._turns.release()

    async def close(self) -> None:
        """End every sandbox, those in use too."""
        if self._owner != os.getpid():
            return
        self._closed = True
        self._turns.release()  # Each caller that waits wakes, wakes the next, and raises.
        ahead, self._ahead = self._ahead, deque()
        for _, starting in ahead:
            starting.cancel()

        async def finish() -> None:
            await asyncio.gather(*(starting for _, starting in ahead), return_exceptions=True)
            await asyncio.gather(*(box.close() for box in [*self._in_use, *dict(ahead)]))

        await to_the_end(finish())

    def _check_open(self) -> None:
        if self._owner != os.getpid():
            raise SandboxError("This pool belongs to the parent process. Make one after forking.")
        if self._closed:
            raise SandboxError("This pool is closed. Make a new one.")

    def _fill_soon(self) -> None:
        """Starting a sandbox takes the CPU that the caller's first block is about to need."""
        asyncio.get_running_loop().call_later(0.01 if self._ahead else 0, self._fill)

    def _fill(self) -> None:
        while len(self._ahead) < self.size and not self._closed:
            box = AsyncSandbox(on_progress=self._on_progress, **self._options)
            self._ahead.append((box, asyncio.create_task(box.start())))
