"""The HTTP proxy that sandboxed code talks to. A connection carries one tunnel or one request."""

import asyncio
import re
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any

import h11

from ..guest.wire import CHUNK
from ..options import Settings
from . import INDEX_HOST, packages
from .allowlist import Target
from .connection import Connection
from .dial import Route, connect, route_to
from .refusal import Refusal

_URL = re.compile(r"http://(?P<authority>[^/?#]+)(?P<path>[^#]*)", re.IGNORECASE)
_NOT_PASSED_ON = {b"host", b"connection", b"proxy-connection", b"proxy-authorization", b"upgrade"}


async def serve(
    client: Connection,
    settings: Settings,
    platform: Mapping[str, Any],
    note: Callable[[str, str | None], None],
) -> None:
    parser = h11.Connection(h11.SERVER)
    try:
        request = await _next_event(parser, client)
        if not isinstance(request, h11.Request):
            return
        target, path = _destination(request)
        if target.host == INDEX_HOST:
            await packages.serve(path, client, settings.install, platform)
        elif request.method == b"CONNECT":
            await _tunnel(client, parser, target, await route_to(target, "https", settings.allow))
        else:
            route = await route_to(target, "http", settings.allow)
            await _forward(client, parser, request, target, path, route)
    except h11.ProtocolError:
        await _answer(client, 400, "That is not an HTTP proxy request.")
    except Refusal as refusal:
        if refusal.status != 404:
            note(refusal.note, refusal.host)
        await _answer(client, refusal.status, refusal.note)


def _destination(request: h11.Request) -> tuple[Target, str]:
    asked = request.target.decode()
    with suppress(ValueError):
        if request.method == b"CONNECT":
            return Target.parse(asked, 443), ""
        if url := _URL.fullmatch(asked):
            return Target.parse(url["authority"], 80), "/" + url["path"].removeprefix("/")
    raise h11.RemoteProtocolError("no valid host")


async def _tunnel(client: Connection, parser: h11.Connection, target: Target, route: Route) -> None:
    reader, writer = await _connect(target, route)
    with closing(writer):
        if route.proxy:
            await _ask_proxy_for_tunnel(reader, writer, target, route)
        await client.write(b"HTTP/1.1 200 Connected\r\n\r\n")

        async def upload() -> None:
            writer.write(parser.trailing_data[0])
            while data := await client.read():
                writer.write(data)
                await writer.drain()
            if writer.can_write_eof():
                writer.write_eof()

        await _download_during(upload, reader, client)


async def _ask_proxy_for_tunnel(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, target: Target, route: Route
) -> None:
    stop = route.stops[0].authority
    headers = [("Host", stop), *route.proxy_headers()]
    request = h11.Request(method="CONNECT", target=stop, headers=headers)
    writer.write(h11.Connection(h11.CLIENT).send(request) or b"")
    try:
        async with asyncio.timeout(30):
            status = (await reader.readuntil(b"\r\n\r\n"))[9:12].decode(errors="replace")
    except (OSError, EOFError, asyncio.LimitOverrunError):
        status = "nothing"
    if status != "200":
        raise Refusal(502, f"The host's proxy answered {status} for {target.as_entry()}.")


async def _forward(
    client: Connection,
    parser: h11.Connection,
    request: h11.Request,
    target: Target,
    path: str,
    route: Route,
) -> None:
    """The request is written anew, so nothing behind it can ride along to another host."""
    headers: list[tuple[bytes, bytes] | tuple[str, str]] = [
        ("Host", target.authority.removesuffix(":80")),
        ("Connection", "close"),
        *route.proxy_headers(),
    ]
    is_chunked = any(name == b"transfer-encoding" for name, _ in request.headers)
    dropped = _NOT_PASSED_ON | ({b"content-length"} if is_chunked else set())
    headers += [pair for pair in request.headers.raw_items() if pair[0].lower() not in dropped]
    url = f"http://{route.stops[0].authority}{path}" if route.proxy else path
    head = h11.Request(method=request.method, target=url, headers=headers)  # type: ignore[arg-type]
    reader, writer = await _connect(target, route)

    async def upload() -> None:
        upstream = h11.Connection(h11.CLIENT)
        event: object = head
        while isinstance(event, h11.Request | h11.Data):
            writer.write(upstream.send(event) or b"")
            await writer.drain()
            event = await _next_event(parser, client)
        writer.write(upstream.send(h11.EndOfMessage()) or b"")

    with closing(writer):
        await _download_during(upload, reader, client)


async def _download_during(
    upload: Callable[[], Any], reader: asyncio.StreamReader, client: Connection
) -> None:
    uploading = asyncio.create_task(upload())
    try:
        with suppress(OSError):
            while data := await reader.read(CHUNK):
                await client.write(data)
    finally:
        uploading.cancel()
        await asyncio.gather(uploading, return_exceptions=True)


async def _connect(
    target: Target, route: Route
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    try:
        return await connect(route)
    except (OSError, ValueError) as error:
        what = "The host's proxy" if route.proxy else target.as_entry()
        cause = "it timed out" if isinstance(error, TimeoutError) else type(error).__name__
        raise Refusal(502, f"{what} could not be reached: {cause}.") from None


async def _next_event(parser: h11.Connection, client: Connection) -> object:
    while (event := parser.next_event()) is h11.NEED_DATA:
        parser.receive_data(await client.read())
    return event


async def _answer(client: Connection, status: int, reason: str) -> None:
    """Most clients show the status line of a failed tunnel and nothing else, so it says it all."""
    text = " ".join(reason.split()).encode("ascii", "replace")
    head = b"HTTP/1.1 %d %b\r\nContent-Length: %d\r\nConnection: close\r\n\r\n"
    await client.write(head % (status, text, len(text)) + text)
