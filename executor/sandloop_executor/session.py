"""The life of one guest: starting it, handing it files and blocks, and hearing what came of them.

Whoever awaits a request owns the stream until the reply is complete. Every method raises
one of BREAKDOWNS if the guest breaks down, or SandboxLostError if it is taken away, and the session
is of no use afterwards.
"""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from . import parcel
from .backends import Launch, Link, start_guest
from .channel import Channel, Report
from .deadlines import BlockClock, transfer
from .delivery import Delivery
from .diagnosis import Ending
from .errors import SandboxError
from .guest import wire
from .guest.tree import Changes
from .guest.wire import ProtocolError
from .network.certificates import host_certificates
from .network.tunnels import Tunnels
from .options import MIB, Settings
from .progress import OnProgress
from .source import imports_before_warm
from .workdir import WorkDir, bytes_to_send

BREAKDOWNS = (ProtocolError, TimeoutError)

_START_TIME = 60
_INVENTORY_TIME = 30
_MAX_LATE_OUTPUT = 8 * MIB
"""More than all the pipes and sockets on the way can hold."""
_MAX_BACKLOG = 2 * wire.MAX_CONNECTIONS * wire.WINDOW
_LEAST_MEMORY_TO_WARM = 512 * MIB

OnData = Callable[[int, bytes], Awaitable[None]]

P = ParamSpec("P")
T = TypeVar("T")
_Request = Callable[Concatenate["Session", P], Coroutine[Any, Any, T]]


def _asks_why(request: _Request[P, T]) -> _Request[P, T]:
    """The backend may know better than the stream what became of a guest."""

    async def asking(session: "Session", /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await request(session, *args, **kwargs)
        except BREAKDOWNS:
            await session.link.raise_known_cause()
            raise

    return asking


class Session:
    def __init__(self, link: Link, settings: Settings, work_dir: WorkDir) -> None:
        self.link = link
        self.loop = asyncio.get_running_loop()
        self.work_dir = work_dir
        self.tunnels = Tunnels(settings, link)
        self.blocks_run = 0
        self.settings = settings
        self._channel = Channel(link)
        self._kernel = 0
        self._mounted: dict[tuple[str, int, int], str] = {}
        self._offered: set[tuple[str, int, int]] = set()
        self._clock: BlockClock | None = None

    @classmethod
    async def start(
        cls,
        settings: Settings,
        work_dir: WorkDir,
        large: Mapping[str, os.stat_result],
        on_progress: OnProgress,
    ) -> Self:
        """Raises SandboxError if no guest comes up."""
        targets = {path: f"/inputs/{n}" for n, path in enumerate(large)}
        mounts = {target: work_dir.path / path for path, target in targets.items()}
        link = await start_guest(Launch(settings, mounts, on_progress))
        session = cls(link, settings, work_dir)
        try:
            seen = await session._greet(list(mounts))
        except BREAKDOWNS as error:
            await session.close()
            symptom = str(error) or "it did not answer"
            raise SandboxError(link.explain_failed_start(symptom)) from None
        except BaseException:
            await session.close()
            raise
        for path, status in large.items():
            # An engine on another machine may have some other file at the same path.
            if seen.get(targets[path]) == [status.st_size, status.st_mtime_ns]:
                session._mounted[_version(path, status)] = targets[path]
            session._offered.add(_version(path, status))
        return session

    def links(self, changes: Changes) -> dict[str, str]:
        """Where the guest sees those of the changed files that are mounted."""
        keys = (_version(path, status) for path, status in changes.files.items())
        return {key[0]: self._mounted[key] for key in keys if key in self._mounted}

    def would_rather_mount(self, changes: Changes) -> bool:
        """Whether large new inputs are worth a new guest, since mounts are fixed at the start.

        They are while there is nothing to lose, and when there is no other way for them to fit.
        """
        large = self.work_dir.large_inputs(changes)
        if not self.link.place.can_mount or self._offered >= set(
            map(_version, large, large.values())
        ):
            return False
        return (
            not self.blocks_run or bytes_to_send(changes, self.links(changes)) > self.settings.quota
        )

    async def push(self, frames: Iterable[bytes]) -> None:
        batch = bytearray()
        async with transfer() as progress:
            for frame in frames:
                batch += frame
                progress(len(frame), steps=1)
                if len(batch) >= wire.CHUNK:
                    self.link.write(bytes(batch))
                    batch.clear()
                    await self.link.drain()
        if batch:
            self.link.write(bytes(batch))

    @_asks_why
    async def run(
        self,
        /,
        code: str,
        language: str,
        timeout: float,
        ending: Ending,
        on_data: OnData,
        **more: object,
    ) -> None:
        """Run a block until it has exited. `take_delivery` must follow.

        `more` goes to the guest with the request.
        """
        self.blocks_run += 1
        first = imports_before_warm(code) if language == "python" else None
        request = {"code": code, "language": language, "timeout": timeout, "imports_first": first}
        self.link.write(wire.message("run", **request, **more))
        late = {wire.STDOUT: bytearray(), wire.STDERR: bytearray()}
        try:
            async with BlockClock(timeout) as self._clock:
                item = await self._pass_on_output(self._clock, on_data, late)
        finally:
            self._clock = None
            for channel, data in late.items():
                if data:
                    await on_data(channel, bytes(data))
        self._expect("exited", item)
        ending.cause, ending.at = item.get("cause", str), time.perf_counter()
        ending.exit_code = item.get("code", int) % 256
        before, self._kernel = self._kernel, item.get("kernel", int)
        ending.kernel_lost = before not in (0, self._kernel)

    def cancel(self) -> None:
        self.link.write(wire.message("cancel"))
        if self._clock:
            self._clock.stop_now()

    def ask_for(self, path: str) -> None:
        """Ask for a file that would not come out unnamed. `take_delivery` must follow."""
        self.link.write(wire.message("collect", path=path))

    @_asks_why
    async def take_delivery(self, delivery: Delivery) -> bool:
        """Receive what changed inside. False if there were too many files to send."""
        try:
            async with transfer() as progress:
                while True:
                    item = await self._next()
                    if not isinstance(item, Report):
                        channel, data = item
                        _deliver_data(delivery, channel, data)
                        progress(len(data), steps=0 if data else 1)
                    elif item.op == "done":
                        delivery.finish()
                        return not item.get("too_many_files", bool)
                    else:
                        _deliver(delivery, item)
        finally:
            delivery.drop_partial()

    @_asks_why
    async def inventory(self) -> Report:
        self.link.write(wire.message("inventory"))
        async with asyncio.timeout(_INVENTORY_TIME):
            return self._expect("inventory", await self._next())

    async def close(self) -> None:
        await self.tunnels.close()
        await self.link.close()

    @_asks_why
    async def _greet(self, mounts: list[str]) -> dict[object, object]:
        settings, place = self.settings, self.link.place
        start = wire.message(
            "start",
            work_dir=place.work_dir,
            scratch=place.scratch,
            disposable=place.disposable,
            disks=place.disks,
            held_by=place.limits_held_by,
            memory=settings.memory,
            processes=settings.processes,
            quota=settings.quota,
            kernel=settings.kernel,
            warm=settings.warm and not settings.kernel and settings.memory >= _LEAST_MEMORY_TO_WARM,
            install=settings.install or settings.own_packages,
            direct=None if place.has_network else settings.allow.not_proxied(),
            certificates=host_certificates() if settings.allow else "",
            yahoo=settings.allow.reaches_yahoo,
            mounts=mounts,
        )
        self.link.write(parcel.variables(settings.env) + parcel.program() + start)
        async with asyncio.timeout(_START_TIME):
            ready = self._expect("ready", await self._next())
        self._kernel = ready.get("kernel", int)
        self.tunnels.platform = ready.get("platform", dict)
        return ready.get("mounts", dict)

    async def _next(self) -> Report | tuple[int, bytes]:
        """The next message, or piece of output or of a file. Connections are served meanwhile."""
        while True:
            kind, channel, payload = await self._channel.receive()
            if channel >= wire.FIRST_CONNECTION:
                self.tunnels.receive(kind, channel, payload)
                if self.link.backlog > _MAX_BACKLOG:
                    raise ProtocolError("credit for more than it has read")
            elif kind == (wire.DATA if payload else wire.END):
                return channel, payload
            elif (kind, channel) != (wire.MESSAGE, wire.CONTROL):
                raise ProtocolError("a frame on the wrong channel")
            elif (report := Report(payload)).op == "rejected":
                self.work_dir.reject(report.get("path", str), report.get("reason", str))
            else:
                return report

    def _expect(self, op: str, item: Report | tuple[int, bytes]) -> Report:
        if isinstance(item, Report) and item.op == "failed":
            raise ProtocolError(f"the kernel did not start: {item.get('reason', str)[:500]}")
        if not isinstance(item, Report) or item.op != op:
            raise ProtocolError(f"something else where `{op}` was due")
        return item

    async def _pass_on_output(
        self, clock: BlockClock, on_data: OnData, late: dict[int, bytearray]
    ) -> Report:
        """Until the next message. Output that comes after the block's time is put in `late`.

        A slow reader would otherwise give a guest that never stops writing all the time it wants.
        """
        while not isinstance(item := await self._next(), Report):
            channel, data = item
            if channel not in late:
                raise ProtocolError("file data while a block was running")
            if not clock.is_up:
                await clock.excuse(on_data(channel, data))
            elif len(late[channel]) < _MAX_LATE_OUTPUT:
                late[channel] += data
            else:
                # A busy kernel is slow to take its interrupt. The clock runs on meanwhile.
                held, late[channel] = bytes(late[channel]), bytearray(data)
                await on_data(channel, held)
        return item


def _version(path: str, status: os.stat_result) -> tuple[str, int, int]:
    return path, status.st_ino, status.st_mtime_ns


def _deliver(delivery: Delivery, report: Report) -> None:
    path = report.get("path", str)
    match report.op:
        case "remove":
            delivery.remove(path)
        case "folder":
            delivery.make_folder(path)
        case "file":
            delivery.begin_file(path, report.get("size", int), report.get("executable", bool))
        case "skipped":
            delivery.skip(path, report.get("reason", str))
        case _:
            raise ProtocolError("an unknown message among the files")


def _deliver_data(delivery: Delivery, channel: int, data: bytes) -> None:
    if channel != wire.FILE:
        raise ProtocolError("output after the block had ended")
    if data:
        delivery.write(data)
    else:
        delivery.end_file()
