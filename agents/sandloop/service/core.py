"""`Service`: all that a server holds, from its start to its end."""

import asyncio
import dataclasses
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Self

from sandloop_executor.pool import AsyncSandboxPool

from ..store import RunStore
from .ceiling import Ceiling
from .chores import Chores
from .config import ServiceConfig
from .executions import Executions
from .janitor import janitor
from .metrics import Metrics
from .quota import Quota
from .runs import Runs
from .sandboxes import Sandboxes
from .schemas import ServerInfo
from .scratch import scratch_folder
from .shelf import TeamShelf

_GLANCE = 0.1


class Service:
    def __init__(
        self,
        config: ServiceConfig,
        ceiling: Ceiling,
        store: RunStore,
        pool: AsyncSandboxPool,
        folder: Path,
    ) -> None:
        self.config, self.capacity, self._ceiling = config, config.capacity, ceiling
        most = config.capacity
        self.queue = Quota(most.max_queue, "requests in progress", "--max-queue")
        self.sandbox_places = Quota(most.max_sandboxes, "lasting sandboxes", "--max-sandboxes")
        self.run_places = Quota(most.max_runs, "runs at a time", "--max-runs")
        self.streams = Quota(most.max_streams, "streams and downloads", "--max-streams")
        self.metrics = Metrics(
            {
                "queue": self.queue,
                "sandboxes": self.sandbox_places,
                "runs": self.run_places,
                "streams": self.streams,
            }
        )
        self._pool, self._chores = pool, Chores()
        self.teams = TeamShelf(ceiling.menu)
        self.executions = Executions(pool, ceiling, folder, most.max_body, self._chores)
        self.sandboxes = Sandboxes(ceiling, folder, most.idle, self._chores)
        self.runs = Runs(store, ceiling, self.teams, most.idle, self.metrics, self._chores)
        self.info = ServerInfo(
            version=version("sandloop"),
            backend=str(ceiling.sandbox["backend"]),
            models=ceiling.menu.names,
            ceiling=ceiling.describe(),
            capacity=dataclasses.asdict(most),
        )

    @classmethod
    @asynccontextmanager
    async def open(cls, config: ServiceConfig) -> AsyncIterator[Self]:
        """Ready, with a warm pool. Raises ConfigurationError, SandboxError or StoreError."""
        ceiling = Ceiling(config.options)
        async with AsyncExitStack() as stack:
            store = stack.enter_context(RunStore())
            folder = stack.enter_context(scratch_folder(store))
            pool = AsyncSandboxPool(config.capacity.pool, **ceiling.sandbox)
            await stack.enter_async_context(pool)
            async with pool.sandbox() as box:
                ceiling.sandbox["backend"] = box.backend
            if box.backend == "docker":
                stack.enter_context(janitor())
            service = cls(config, ceiling, store, pool, folder)
            stack.push_async_callback(service.close)
            yield service

    @property
    def is_draining(self) -> bool:
        return self.run_places.is_closed

    async def drain(self, hurry: asyncio.Event) -> None:
        """Take no new work, and give what is under way its time to end."""
        self.queue.is_closed = self.sandbox_places.is_closed = self.run_places.is_closed = True
        with suppress(TimeoutError):
            async with asyncio.timeout(self.capacity.drain):
                while (self.queue.used or self.run_places.used) and not hurry.is_set():
                    self.runs.interrupt(only_waiting=True)
                    await asyncio.sleep(_GLANCE)

    async def close(self) -> None:
        """Blocks that are still running end as `cancelled`, and runs are left interrupted."""
        self.runs.interrupt()
        self.sandboxes.close()
        self.executions.close()
        await self._pool.close()
        await self._chores.finish()
