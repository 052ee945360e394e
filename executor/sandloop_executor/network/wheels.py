"""The wheel cache, which all sandboxes share, and the bounds on what one of them adds to it."""

import asyncio
import os
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..home import sandloop_home
from ..options import GIB, format_size
from .pip import HostPip
from .refusal import Refusal

CACHE_SIZE = 5 * GIB
LISTING_LIFE = 600
MOST_FETCHES = 500


class Wheels:
    """One sandbox's use of the cache. Its methods raise Refusal.

    It may have `in_all` bytes downloaded, in wheels of up to `largest`. What is cached is free.
    """

    def __init__(self, pip: HostPip, largest: int, in_all: int) -> None:
        self._pip, self._largest, self._in_all = pip, largest, in_all
        self._root = sandloop_home() / "wheels"
        self._shelf: Path | None = None
        self._fetches = self._downloaded = 0
        self._lock = asyncio.Lock()

    async def versions(self, project: str) -> list[str]:
        async with self._turn() as shelf:
            listing = shelf / project / "versions"
            if not listing.exists():
                await self._list(project, listing)
            elif time.time() - listing.stat().st_mtime > LISTING_LIFE:
                with suppress(Refusal):  # With the index out of reach, cached wheels still install.
                    await self._list(project, listing)
            return listing.read_text().split()

    async def open(self, project: str, version: str) -> BinaryIO:
        async with self._turn() as shelf:
            # So the version that reaches a path and a command line is pip's word, not the guest's.
            listing = shelf / project / "versions"
            if not listing.exists() or version not in listing.read_text().split():
                raise Refusal(404, f"That version of {project} has not been offered.")
            wheel = shelf / project / f"{version}.whl"
            if not wheel.exists():
                await self._download(project, version, wheel)
            os.utime(wheel)
            return wheel.open("rb")

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[Path]:
        """The host's pip works outside the sandbox's limits, so a sandbox gets one at a time."""
        async with self._lock:
            try:
                self._shelf = self._shelf or self._root / await self._pip.identity()
                yield self._shelf
            except OSError as error:
                raise Refusal(
                    507, f"The host's wheel cache cannot be used: {error.strerror} (SANDLOOP_HOME)."
                ) from None

    async def _list(self, project: str, listing: Path) -> None:
        async with self._fetching() as folder:
            (folder / "versions").write_text(" ".join(await self._pip.versions(project)))
            listing.parent.mkdir(parents=True, exist_ok=True)
            (folder / "versions").replace(listing)

    async def _download(self, project: str, version: str, wheel: Path) -> None:
        if self._downloaded + self._largest > self._in_all:
            raise Refusal(
                403,
                f"This sandbox has reached its limit of {format_size(self._in_all)} of package "
                "downloads. Raise `memory`, which sizes it.",
            )
        async with self._fetching() as folder:
            # Charged ahead, or a download that is dropped just before its end would be free.
            self._downloaded += self._largest
            fetched = await self._pip.download(project, version, folder, self._largest)
            self._downloaded -= self._largest - fetched.stat().st_size
            await asyncio.to_thread(_trim, self._root, spared=folder)
            fetched.replace(wheel)

    @asynccontextmanager
    async def _fetching(self) -> AsyncIterator[Path]:
        """A folder from which a finished file can be renamed into place."""
        self._fetches += 1
        if self._fetches > MOST_FETCHES:
            raise Refusal(
                403, f"This sandbox has reached its limit of {MOST_FETCHES} package look-ups."
            )
        self._root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._root, ignore_cleanup_errors=True) as folder:
            yield Path(folder)


def _trim(root: Path, spared: Path) -> None:
    """Delete the wheels that were used longest ago, until the cache is within its size."""
    wheels = []
    for path in root.rglob("*.whl"):
        with suppress(FileNotFoundError):  # Another process may be trimming too.
            wheels.append((path.stat().st_mtime, path.stat().st_size, path))
    excess = sum(size for _, size, _ in wheels) - CACHE_SIZE
    for _, size, path in sorted(wheels):
        if excess > 0 and not path.is_relative_to(spared):
            with suppress(FileNotFoundError, PermissionError):  # Windows keeps what is open.
                path.unlink()
            excess -= size
