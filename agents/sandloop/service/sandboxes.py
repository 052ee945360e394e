"""Sandboxes that last until they are deleted or left idle."""

import asyncio
from collections.abc import AsyncIterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from sandloop_executor.errors import SandboxError
from sandloop_executor.options import format_size
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox
from sandloop_executor.workdir import checked_name

from . import files, scratch
from .ceiling import Ceiling, at_most
from .chores import Chores
from .refusals import NotFound, TooLarge
from .schemas import Block, FileInfo, FileList, NewSandbox, SandboxState


@dataclass(slots=True)
class _Lease:
    id: str
    box: AsyncSandbox
    folder: Path
    idle: float
    place: ExitStack
    users: int = 0
    expiry: asyncio.TimerHandle | None = None
    uploaded: dict[str, int] = field(default_factory=dict)

    def state(self) -> SandboxState:
        kernel = self.box.settings.kernel
        return SandboxState(id=self.id, kernel=kernel, busy=bool(self.users), idle=self.idle)

    def room_for(self, path: str, size: int) -> int:
        """The most bytes that this upload may have. Raises TooLarge if that is under `size`.

        Uploads lie on the server's disk until the next block, so they have a limit there.
        """
        quota = self.box.settings.quota
        others = [it for name, it in self.uploaded.items() if name != path]
        if (room := quota - sum(others)) < size or len(others) >= files.MOST_FILES:
            raise TooLarge(
                f"This sandbox takes {format_size(quota)} of uploads, in up to "
                f"{files.MOST_FILES:,} files. Delete some first."
            )
        return room


class Sandboxes:
    """Every method that takes an id raises NotFound, and restarts that sandbox's idle time."""

    def __init__(self, ceiling: Ceiling, folder: Path, idle: float, chores: Chores) -> None:
        self._ceiling, self._folder, self._idle, self._chores = ceiling, folder, idle, chores
        self._leases: dict[str, _Lease] = {}

    async def create(self, order: NewSandbox, place: ExitStack) -> SandboxState:
        """It keeps `place` until it is gone."""
        idle = at_most("idle", order.idle, self._idle)
        name = scratch.new_id()
        folder = self._folder / name
        box = AsyncSandbox(**self._ceiling.for_sandbox(order) | {"work_dir": folder})
        lease = _Lease(name, box, folder, idle, place.pop_all())
        try:
            await box.start()
        except BaseException:
            self._chores.add(self._end(lease))
            raise
        self._leases[name] = lease
        return self.state(name)

    def all(self) -> list[SandboxState]:
        return [lease.state() for lease in self._leases.values()]

    def state(self, name: str) -> SandboxState:
        with self._using(name) as lease:
            pass
        return lease.state()

    async def run(self, name: str, block: Block) -> ExecutionResult:
        with self._using(name) as lease:
            timeout = at_most("timeout", block.timeout, lease.box.settings.timeout)
            return await lease.box.run(block.code, block.language, timeout=timeout)

    def cancel(self, name: str) -> None:
        with self._using(name) as lease:
            lease.box.cancel()

    async def put(
        self, name: str, path: str, chunks: AsyncIterable[bytes], declared: int
    ) -> FileInfo:
        """The file appears whole or not at all. `declared` is its size, or 0 if that is unknown."""
        path, spool = checked_name(path), self._folder / scratch.new_id()
        with self._using(name) as lease:
            room = lease.room_for(path, declared)
            try:
                with await asyncio.to_thread(spool.open, "wb") as file:
                    async for chunk in chunks:
                        if (size := file.tell() + len(chunk)) > room:
                            room = lease.room_for(path, size)
                        await asyncio.to_thread(file.write, chunk)
                    size = file.tell()
                with self._counted(lease, path, size):
                    await lease.box.put(path, spool)
            finally:
                await asyncio.to_thread(spool.unlink, missing_ok=True)
        return FileInfo(path=path, size=size)

    async def open(self, name: str, path: str) -> BinaryIO:
        with self._using(name) as lease:
            return await asyncio.to_thread(files.open_file, lease.folder, path)

    async def listing(self, name: str) -> FileList:
        with self._using(name) as lease:
            names = files.names_in(lease.folder)
            return await asyncio.to_thread(files.listing, lease.folder, names)

    async def unlink(self, name: str, path: str) -> None:
        with self._using(name) as lease:
            found = await asyncio.to_thread(files.plain_file, lease.folder, path)
            await asyncio.to_thread(found.unlink, missing_ok=True)
            lease.uploaded.pop(path, None)

    async def delete(self, name: str) -> None:
        await asyncio.shield(self._remove(self._lease(name)))

    def close(self) -> None:
        for lease in list(self._leases.values()):
            self._remove(lease)

    def _lease(self, name: str) -> _Lease:
        if name not in self._leases:
            raise NotFound(
                f"There is no sandbox {name[:40]!r}. It may have been deleted or left idle, or the "
                "server may have restarted. Make a new one."
            )
        return self._leases[name]

    @contextmanager
    def _using(self, name: str) -> Iterator[_Lease]:
        lease = self._lease(name)
        if lease.expiry:
            lease.expiry.cancel()
        lease.users += 1
        try:
            yield lease
        except SandboxError:
            self._lease(name)  # If it was deleted meanwhile, that is the cause.
            raise
        finally:
            lease.users -= 1
            if not lease.users and name in self._leases:
                loop = asyncio.get_running_loop()
                lease.expiry = loop.call_later(lease.idle, self._remove, lease)

    @contextmanager
    def _counted(self, lease: _Lease, path: str, size: int) -> Iterator[None]:
        lease.room_for(path, size)  # Another upload may have ended meanwhile.
        before, lease.uploaded[path] = lease.uploaded.get(path), size
        try:
            yield
        except BaseException:
            lease.uploaded.pop(path, None)
            lease.uploaded |= {} if before is None else {path: before}
            raise

    def _remove(self, lease: _Lease) -> asyncio.Task[None]:
        del self._leases[lease.id]
        if lease.expiry:
            lease.expiry.cancel()
        return self._chores.add(self._end(lease))

    async def _end(self, lease: _Lease) -> None:
        with lease.place:
            await lease.box.close()
            await scratch.remove(lease.folder)
