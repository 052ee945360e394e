"""Replies that take time: each ends when its client leaves, and then gives up what it held."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import ExitStack, aclosing, asynccontextmanager, suppress
from typing import BinaryIO
from urllib.parse import quote

from starlette.requests import ClientDisconnect
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from ..feed import Entry

_CHUNK = 256 * 1024


@asynccontextmanager
async def while_connected(receive: Receive) -> AsyncIterator[None]:
    """Cancel what is inside, and raise ClientDisconnect, if the client leaves.

    The request's body must have been read.
    """

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        connection.reschedule(0)

    try:
        async with asyncio.timeout(None) as connection:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if connection.expired():
            raise ClientDisconnect from None
        raise


class Streamed(StreamingResponse):
    def __init__(
        self, chunks: AsyncGenerator[bytes, None], headers: Mapping[str, str], held: ExitStack
    ) -> None:
        super().__init__(chunks, headers=headers)
        self._chunks, self._held = chunks, held.pop_all()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._held, suppress(ClientDisconnect, ConnectionError):
            async with aclosing(self._chunks), while_connected(receive):
                await self.stream_response(send)


def event_stream(pages: AsyncGenerator[list[Entry], None], held: ExitStack) -> Streamed:
    async def chunks() -> AsyncGenerator[bytes, None]:
        async with aclosing(pages):
            async for page in pages:
                frames = (f"id: {it.id}\nevent: {it.type}\ndata: {it.json}\n\n" for it in page)
                yield "".join(frames).encode() or b":\n\n"

    headers = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
    return Streamed(chunks(), headers, held)


def download(file: BinaryIO, name: str, held: ExitStack) -> Streamed:
    """Always as bytes to save: whatever its name says, a browser does not show or run it."""
    held.enter_context(file)
    size = file.seek(0, os.SEEK_END)

    async def chunks() -> AsyncGenerator[bytes, None]:
        file.seek(0)
        while chunk := await asyncio.to_thread(file.read, min(_CHUNK, size - file.tell())):
            yield chunk

    headers = {
        "Content-Type": "application/octet-stream",
        "Content-Length": str(size),
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name.rpartition('/')[2])}",
    }
    return Streamed(chunks(), headers, held)
