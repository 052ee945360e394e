"""`FileSurfer`."""

import asyncio
import os
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from sandloop_executor.options import format_size

from ..cancellation import CancellationToken
from ..documents import DocumentError
from ..documents.folder import Folder
from ..documents.pager import Pager, loosely
from ..documents.reading import SUFFIXES, content_of, text_in
from ..events import BaseChatMessage, Emit
from ..models import ModelClient
from .surfer import Surfer

_MOST_FILES_FOUND, _MOST_UNREAD = 20, 5
_AROUND_A_MATCH = 80


class FileSurfer(Surfer):
    """Opens, pages through and searches the files under `base_path`. It changes none."""

    def __init__(
        self,
        name: str,
        model_client: ModelClient,
        description: str | None = None,
        base_path: str | os.PathLike[str] = ".",
        **options: Any,
    ) -> None:
        self._files = files = _Files(Folder(base_path))
        tools = [files.open_path, files.go_to_page, files.find_in_file, files.search_files]
        super().__init__(
            name, model_client, "files", tools, None, options | {"description": description}
        )

    async def respond(
        self, messages: Sequence[BaseChatMessage], emit: Emit
    ) -> BaseChatMessage | None:
        self._files.in_order = asyncio.Lock()  # A lock serves one loop, and this may be another.
        return await super().respond(messages, emit)

    async def on_reset(self, cancellation_token: CancellationToken | None = None) -> None:
        self._files.forget()
        await super().on_reset(cancellation_token)


class _Files:
    """The tools. Calls that are made together take effect in their order."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self.in_order = folder, asyncio.Lock()
        self.forget()

    def forget(self) -> None:
        self._open: Pager | None = None
        self._last_sought = ""

    async def open_path(self, path: str) -> str:
        """Read a file, or list a folder. The top folder is "."."""
        async with self.in_order:
            self._open, self._last_sought = None, ""
            self._open = await asyncio.to_thread(self._read, path)
            return self._open.show(1)

    async def go_to_page(self, number: int) -> str:
        """Read another page of the open file."""
        async with self.in_order:
            return self._pager.show(number)

    async def find_in_file(self, text: str) -> str:
        """Go to the page of the open file that has this text. Call it again for the next."""
        async with self.in_order:
            is_again, self._last_sought = text == self._last_sought, text
            return self._pager.find(text, onward=is_again)

    def search_files(self, text: str) -> str:
        """List the files that have this text in their name or content."""
        unread: list[str] = []
        found = list(islice(self._matches(text, unread), _MOST_FILES_FOUND + 1))
        if len(found) > _MOST_FILES_FOUND:
            found[-1] = "There are more. Search for something rarer."
        told = found or [f"No file has {text!r}."]
        if unread:
            told += [f"{len(unread)} could not be searched:", *unread[:_MOST_UNREAD]]
        return "\n".join(told)

    @property
    def _pager(self) -> Pager:
        if self._open is None:
            raise DocumentError("No file is open. Call open_path first.")
        return self._open

    def _read(self, given: str) -> Pager:
        try:
            path = self._folder.find(given)
        except DocumentError as error:  # A model that is only told no guesses again.
            names = ", ".join(it.name for it in self._folder.entries(self._folder.base)[:30])
            raise DocumentError(f"{error} The top folder has: {names or 'nothing'}.") from None
        name = self._folder.name_of(path)
        if path.is_dir():
            return Pager(
                f"The folder {name}", "\n".join(map(self._entry, self._folder.entries(path)))
            )
        return Pager(name, _text_of(path, name))

    def _entry(self, path: Path) -> str:
        name = self._folder.name_of(path)
        return f"{name}/" if path.is_dir() else f"{name} ({format_size(path.stat().st_size)})"

    def _matches(self, text: str, unread: list[str]) -> Iterator[str]:
        """Adds to `unread` why a document, unlike a picture or a program, was passed over."""
        pattern = loosely(text)
        for path in self._folder.files():
            name = self._folder.name_of(path)
            if pattern.search(unicodedata.normalize("NFC", name)):
                yield name
                continue
            try:
                content = _text_of(path, name)
            except DocumentError as fault:
                if path.suffix.lower() in SUFFIXES:
                    unread.append(str(fault))
                continue
            if found := pattern.search(content):
                start, end = max(found.start() - _AROUND_A_MATCH, 0), found.end() + _AROUND_A_MATCH
                yield f"{name}: {' '.join(content[start:end].split())}"


def _text_of(path: Path, name: str) -> str:
    return text_in(content_of(path, name), name, path.suffix)
