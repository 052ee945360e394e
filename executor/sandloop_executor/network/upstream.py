"""The host's own connection, to a server or to the host's proxy."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from .connection import PIECE
from .refusal import Refusal
from .route import Route

_CONNECT_TIME = 10


class Upstream:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def read(self) -> bytes:
        """What has arrived, or `b""` at the end. Raises OSError."""
        return await self._reader.read(PIECE)

    async def write(self, data: bytes) -> None:
        """Raises OSError."""
        self._writer.write(data)
        await self._writer.drain()

    def end(self) -> None:
        if self._writer.can_write_eof():
            self._writer.write_eof()

    def abort(self) -> None:
        """A polite close would wait for ever on a server that has stopped reading."""
        self._writer.transport.abort()


@asynccontextmanager
async def connect(route: Route) -> AsyncIterator[Upstream]:
    """A connection to the proxy, or else to the first stop that answers. Raises Refusal."""
    try:
        upstream = await _dial(route)
    except (OSError, UnicodeError) as error:
        what = "The host's proxy" if route.proxy else route.target.as_entry()
        # The error's own words can hold the proxy's address.
        raise Refusal(502, f"{what} could not be reached ({type(error).__name__}).") from None
    try:
        yield upstream
    finally:
        upstream.abort()


async def _dial(route: Route) -> Upstream:
    if route.proxy:
        return await _open(route.proxy.host, route.proxy.port, route.proxy.tls)
    *first, last = route.stops
    for stop in first:
        with suppress(OSError):
            return await _open(stop.host, stop.port)
    return await _open(last.host, last.port)


async def _open(host: str, port: int, tls: bool = False) -> Upstream:
    async with asyncio.timeout(_CONNECT_TIME):
        streams = await asyncio.open_connection(host, port, ssl=tls or None, limit=PIECE // 2)
    return Upstream(*streams)
