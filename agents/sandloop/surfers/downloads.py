"""A browser's downloads, which arrive in their own time while the steps go on."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Download, Error

from ..documents import DocumentError
from ..documents.pager import Pager
from ..documents.reading import content_of, text_in
from ..documents.saving import save_new

_MOST_KEPT = 10


class Downloads:
    """They are numbered from 1. Each is saved in `folder`, if there is one, and `note` is told."""

    def __init__(self, folder: Path | None, note: Callable[[str], None]) -> None:
        self._folder, self._note = folder, note
        self._all: list[tuple[Download, asyncio.Task[None]]] = []

    def __len__(self) -> int:
        return len(self._all)

    def add(self, download: Download) -> int:
        self._all.append((download, asyncio.create_task(self._keep(download, len(self)))))
        return len(self)

    async def wait(self, after: int, seconds: float) -> None:
        """For those whose numbers are higher."""
        if arriving := [task for _, task in self._all[after:]]:
            await asyncio.wait(arriving, timeout=seconds)

    async def read(self, number: int, patience: float) -> Pager:
        """Raises DocumentError."""
        if not max(len(self) - _MOST_KEPT, 0) < number <= len(self):
            raise DocumentError(f"There is no download {number}.")
        download, arriving = self._all[number - 1]
        name = download.suggested_filename
        await asyncio.wait([arriving], timeout=patience)
        if not arriving.done():
            raise DocumentError(f"{name} is still arriving. Call read_download({number}) later.")
        data = await _content(download)
        return Pager(name, await asyncio.to_thread(text_in, data, name, Path(name).suffix))

    def clear(self) -> None:
        for _, arriving in self._all:
            arriving.cancel()
        self._all.clear()

    async def _keep(self, download: Download, place: int) -> None:
        name = download.suggested_filename
        try:
            data = await _content(download)
            if self._folder:
                saved = await asyncio.to_thread(save_new, self._folder, name, data)
                self._note(f"Saved as {saved.name}.")
        except DocumentError as fault:
            self._note(str(fault))
        except OSError as error:
            self._note(f"{name} could not be saved ({error.strerror}).")
        if place >= _MOST_KEPT:
            old, arriving = self._all[place - _MOST_KEPT]
            await arriving
            with suppress(Error):
                await old.delete()


async def _content(download: Download) -> bytes:
    name = download.suggested_filename
    with suppress(Error):
        # The browser's folder is its own to write in, and a link there could lead anywhere.
        if not (path := await download.path()).is_symlink():
            return await asyncio.to_thread(content_of, path, name)
    raise DocumentError(f"{name} could not be downloaded. It broke off, or is too large.")
