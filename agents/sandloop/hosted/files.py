"""The files that an agent has sent to OpenAI, and those that come back."""

import asyncio
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import openai
from openai.types.responses import Response

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.sandbox import StrPath

from ..documents.saving import save_new
from ..models import ModelError


class HostedFiles:
    """Its methods raise the SDK's errors."""

    def __init__(self, client: openai.AsyncOpenAI, output_dir: StrPath | None) -> None:
        self.for_code: list[str] = []
        self.for_search: list[str] = []
        self.vector_store: str | None = None
        self.output_dir = None if output_dir is None else Path(output_dir).expanduser().absolute()
        self._client = client
        self._fetched: dict[str, Path] = {}

    async def add_for_code(self, paths: StrPath | Iterable[StrPath]) -> None:
        for path in _files(paths):
            self.for_code.append(await self._upload(path))

    async def add_for_search(self, paths: StrPath | Iterable[StrPath]) -> None:
        files, stores = _files(paths), self._client.vector_stores
        self.vector_store = store = self.vector_store or (await stores.create()).id
        for path in files:
            self.for_search.append(file_id := await self._upload(path))
            indexed = await stores.files.create_and_poll(file_id, vector_store_id=store)
            if indexed.status != "completed":
                cause = indexed.last_error.message if indexed.last_error else indexed.status
                raise ModelError(f"{path} could not be indexed for search ({cause:.200}).")

    async def delete_uploads(self) -> None:
        for ids in (self.for_code, self.for_search):
            while ids:
                with suppress(openai.NotFoundError):
                    await self._client.files.delete(ids[-1])
                ids.pop()

    async def delete_vector_store(self) -> None:
        if self.vector_store:
            with suppress(openai.NotFoundError):
                await self._client.vector_stores.delete(self.vector_store)
        self.vector_store = None

    async def fetch_cited(self, responses: Iterable[Response]) -> tuple[list[Path], list[str]]:
        """At once, since a container and its files are gone after 20 idle minutes.

        With them come the names of those that could not be had, which is no reason to lose a reply.
        """
        items = (item for response in responses for item in response.output)
        parts = (part for it in items if it.type == "message" for part in it.content)
        notes = (note for it in parts if it.type == "output_text" for note in it.annotations or ())
        cited = {it.file_id: it for it in notes if it.type == "container_file_citation"}
        for file in (it for it in cited.values() if it.file_id not in self._fetched):
            with suppress(openai.APIError):
                content = await self._client.containers.files.content.retrieve(
                    file.file_id, container_id=file.container_id
                )
                self.output_dir = self.output_dir or Path(tempfile.mkdtemp(prefix="sandloop-"))
                self._fetched[file.file_id] = await asyncio.to_thread(
                    save_new, self.output_dir, file.filename, content.content
                )
        missed = [it.filename for it in cited.values() if it.file_id not in self._fetched]
        return [self._fetched[it] for it in cited if it in self._fetched], missed

    async def _upload(self, path: Path) -> str:
        return (await self._client.files.create(file=path, purpose="assistants")).id


def _files(given: StrPath | Iterable[StrPath]) -> list[Path]:
    """All are checked before any is sent."""
    listed = [given] if isinstance(given, str | os.PathLike) else given
    paths = [Path(it).expanduser() for it in listed]
    for path in paths:
        if not (path.is_file() and os.access(path, os.R_OK)):
            raise ConfigurationError(f"{path} is not a file that can be read.")
    return paths
