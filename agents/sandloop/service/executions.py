"""Blocks in sandboxes that are used once."""

import asyncio
import base64
import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sandloop_executor.options import SandboxOptions, format_size
from sandloop_executor.pool import AsyncSandboxPool
from sandloop_executor.sandbox import AsyncSandbox
from sandloop_executor.source import checked_language

from . import scratch
from .ceiling import Ceiling
from .chores import Chores
from .files import open_file
from .refusals import Draining, NotFound
from .schemas import OneUse, OneUseResult


class Executions:
    """As many run at a time as the pool holds. The rest wait their turn."""

    def __init__(
        self, pool: AsyncSandboxPool, ceiling: Ceiling, folder: Path, room: int, chores: Chores
    ) -> None:
        """`room` is how many bytes of files a result may carry."""
        self._pool, self._ceiling, self._chores = pool, ceiling, chores
        self._folder, self._room = folder, room
        self._turns = asyncio.Semaphore(pool.size)
        self._made_to_order: set[AsyncSandbox] = set()
        self._is_closed = False

    async def run(self, order: OneUse) -> OneUseResult:
        checked_language(order.code, order.language)
        options = self._ceiling.for_sandbox(order)
        folder = self._folder / scratch.new_id()
        await self._turns.acquire()
        box = None
        try:
            box = await self._take(options, folder)
            for name, content in order.files.items():
                await box.put(name, content)
            result = await box.run(order.code, order.language, timeout=options["timeout"])
            whole = OneUseResult(**dataclasses.asdict(result))
            if result.files:
                await asyncio.to_thread(self._attach, whole, folder, result.files)
            return whole
        finally:
            self._chores.add(self._clear_up(box, folder))

    def close(self) -> None:
        """The pool ends its own."""
        self._is_closed = True
        for box in self._made_to_order:
            box.cancel()

    async def _take(self, options: SandboxOptions, folder: Path) -> AsyncSandbox:
        if self._is_closed:
            raise Draining
        if self._is_ordinary(options):
            return await self._pool.take(folder)
        box = AsyncSandbox(**options | {"work_dir": folder})
        self._made_to_order.add(box)
        return box

    def _is_ordinary(self, options: SandboxOptions) -> bool:
        """Whether the pool's sandboxes will do. A timeout belongs to the block."""
        usual = self._ceiling.sandbox
        return options | {"timeout": usual["timeout"]} == usual

    def _attach(self, result: OneUseResult, folder: Path, names: Sequence[str]) -> None:
        room = self._room
        for name in names:
            with suppress(NotFound), open_file(folder, name) as file:
                if (size := file.seek(0, 2)) <= room:
                    file.seek(0)
                    result.contents[name] = base64.b64encode(file.read()).decode()
                    room -= size
        if left_out := len(names) - len(result.contents):
            result.notes.append(
                f"{left_out} of the files did not fit in the {format_size(self._room)} that a "
                "reply may carry. Use a lasting sandbox for large ones."
            )

    async def _clear_up(self, box: AsyncSandbox | None, folder: Path) -> None:
        try:
            if box in self._made_to_order:
                self._made_to_order.remove(box)
                await box.close()
            elif box:
                await self._pool.retire(box)
        finally:
            self._turns.release()
            await scratch.remove(folder)
