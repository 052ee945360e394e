"""What a backend is given, and what it returns."""

import asyncio
import math
import os
import socket
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from ..guest.wire import CHUNK
from ..network import INDEX_HOST
from ..options import Settings
from ..progress import OnProgress

NOBODY = 65534
HOSTS_FILE = Path(__file__).with_name("hosts")


@dataclass(frozen=True, slots=True)
class Launch:
    settings: Settings
    mounts: Mapping[str, Path]
    """Host files to show read-only at these paths, if the backend can."""
    on_progress: OnProgress


@dataclass(frozen=True, slots=True)
class Place:
    """What the guest finds around it."""

    limits_held_by: Literal["cgroup", "watchdog", "pod", "nothing"] = "cgroup"
    work_dir: str = "/sandbox"
    scratch: str = "/tmp/.sandloop"
    disks: tuple[str, ...] = ("/sandbox", "/tmp", "/dev/shm")
    """In the order of `Settings.disk_sizes`."""
    disposable: str | None = None
    """A folder for the guest to remove when it ends."""
    has_network: bool = False
    can_mount: bool = True

    def environment(self, settings: Settings) -> dict[str, str]:
        """The variables that the guest starts with. None of them is the host's."""
        # These libraries start a thread for each CPU of the machine, whatever the limits are.
        threads = str(min(math.ceil(settings.cpus), os.cpu_count() or 1))
        pools = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "RAYON")
        index = {
            "PIP_INDEX_URL": f"http://{INDEX_HOST}/simple/",
            "PIP_TRUSTED_HOST": INDEX_HOST,
            "PIP_DEFAULT_TIMEOUT": "600",
        }
        return {
            "HOME": f"{self.scratch}/home",
            "SANDLOOP_WORK_DIR": self.work_dir,
            "USER": "nobody",
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_PROGRESS_BAR": "off",
            **({} if self.has_network else index),
            **{f"{pool}_NUM_THREADS": threads for pool in pools},
        }


class Link(ABC):
    """The byte stream to a guest's stdin and from its stdout. Closing it ends the guest."""

    backend: ClassVar[str]

    def __init__(self, place: Place) -> None:
        self.place = place
        self._socket: socket.socket | None = None

    async def attach(self, stream: socket.socket) -> None:
        """Take the stream over. Whether or not this succeeds, `close` must follow."""
        self._reader, self._writer = await asyncio.open_connection(sock=stream, limit=CHUNK)
        self._socket = stream

    @property
    def is_closed(self) -> bool:
        return self._reader.at_eof() or self._writer.is_closing()

    async def read(self) -> bytes:
        """The next bytes, or `b""` once the guest is gone."""
        try:
            return await self._reader.read(CHUNK)
        except OSError:
            return b""

    def write(self, data: bytes) -> None:
        """Never raises: a guest that is gone shows in `read`."""
        if not self._writer.is_closing():
            self._writer.write(data)

    @property
    def backlog(self) -> int:
        return self._writer.transport.get_write_buffer_size()

    async def drain(self) -> None:
        with suppress(OSError):
            await self._writer.drain()
        await asyncio.sleep(0)  # A fast reader would otherwise keep the loop to itself.

    async def raise_known_cause(self) -> None:
        """For a guest that broke down: raise SandboxLostError or OutOfMemory, if that is why."""
        return

    async def close(self) -> None:
        """Returns when nothing of the sandbox is left."""
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            try:
                self._writer.transport.abort()
            except RuntimeError:  # Its event loop has ended.
                self._socket.close()
        await self._remove()

    @abstractmethod
    async def _remove(self) -> None: ...

    @abstractmethod
    def explain_failed_start(self, symptom: str) -> str:
        """After `close`: the cause and the remedy, for a guest that never became ready."""
