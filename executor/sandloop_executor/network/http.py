"""HTTP/1.1 on either side of the proxy. Messages are parsed and written anew, never copied."""

import re
from contextlib import suppress
from typing import Protocol, cast

import h11

from .allowlist import Target

Headers = list[tuple[bytes, bytes]]

_URL = re.compile(r"http://(?P<authority>[^/?#]+)/?(?P<path>[^#]*)(?:#.*)?", re.IGNORECASE)
_FOR_ONE_HOP = b"""
    connection keep-alive upgrade host
    proxy-connection proxy-authorization proxy-authenticate proxy-authentication-info
""".split()


class Stream(Protocol):
    async def read(self) -> bytes: ...
    async def write(self, data: bytes) -> None: ...
    def end(self) -> None: ...


class Peer:
    """The other end of a stream. Its methods raise h11.ProtocolError and the stream's errors."""

    def __init__(self, stream: Stream, our_role: type[h11.CLIENT | h11.SERVER]) -> None:
        self.stream = stream
        self._parser = h11.Connection(our_role)

    @property
    def unparsed(self) -> bytes:
        """What has arrived behind the last event: the start of a tunnel."""
        return self._parser.trailing_data[0]

    @property
    def awaits_response(self) -> bool:
        return self._parser.our_state in (h11.IDLE, h11.SEND_RESPONSE)

    async def receive(self) -> h11.Event:
        while (event := self._parser.next_event()) is h11.NEED_DATA:
            self._parser.receive_data(await self.stream.read())
        return cast(h11.Event, event)

    async def send(self, event: h11.Event) -> None:
        await self.stream.write(self._parser.send(event) or b"")

    async def pass_body_to(self, other: "Peer") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await other.send(event)
        await other.send(h11.EndOfMessage())

    async def send_error(self, status: int, reason: str) -> None:
        """Most clients show only the status line of a failed tunnel, so that says it all."""
        text = " ".join(reason.split()).encode("ascii", "replace")
        head = b"HTTP/1.1 %d %b\r\nContent-Length: %d\r\nConnection: close\r\n\r\n"
        await self.stream.write(head % (status, text, len(text)) + text)


def destination(request: h11.Request) -> tuple[Target, str]:
    """The host and the path that a proxy is asked for. The Host header has no say."""
    asked = request.target.decode()
    with suppress(ValueError):
        if request.method == b"CONNECT":
            return Target.parse(asked, 443), ""
        if url := _URL.fullmatch(asked):
            return Target.parse(url["authority"], 80), f"/{url['path']}"
    raise h11.RemoteProtocolError("no valid host")


def passed_on(message: h11.Request | h11.Response) -> Headers:
    """The headers for the next hop, which is told that no second message will follow."""
    # With both a length and chunks, two parsers could disagree on where the body ends.
    is_chunked = any(name == b"transfer-encoding" for name, _ in message.headers)
    dropped = [*_FOR_ONE_HOP, b"content-length"] if is_chunked else _FOR_ONE_HOP
    kept = [pair for pair in message.headers.raw_items() if pair[0].lower() not in dropped]
    return [*kept, (b"Connection", b"close")]
