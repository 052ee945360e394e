"""One connection from inside the sandbox, as a stream with flow control."""

import asyncio

from ..backends import Link
from ..guest import wire
from ..guest.wire import ProtocolError

PIECE = 64 * 1024
"""The most that is read at a time. Every stalled connection holds a few copies of one piece."""


class Connection:
    def __init__(self, channel: int, link: Link) -> None:
        self._channel, self._link = channel, link
        self._received = bytearray()
        self._at_end = False
        self._credit = wire.WINDOW
        self._readable, self._writable = asyncio.Event(), asyncio.Event()

    def receive(self, kind: int, payload: bytes) -> None:
        """Raises ProtocolError if the guest breaks the rules that keep memory bounded."""
        if kind == wire.CREDIT:
            self._credit += int.from_bytes(payload, "big")
            if self._credit > wire.WINDOW:
                raise ProtocolError("credit for more than was sent on a connection")
            self._writable.set()
        elif self._at_end:
            raise ProtocolError("more on a connection after its end")
        elif len(self._received) + len(payload) > wire.WINDOW:
            raise ProtocolError("more on a connection than it had credit for")
        else:
            self._received += payload
            self._at_end = kind == wire.END
            self._readable.set()

    async def read(self) -> bytes:
        """What has arrived, or `b""` at the end."""
        while not self._received and not self._at_end:
            self._readable.clear()
            await self._readable.wait()
        data = bytes(self._received[:PIECE])
        del self._received[:PIECE]
        if data:
            self._link.write(wire.credit(self._channel, len(data)))
        return data

    async def write(self, data: bytes) -> None:
        while data:
            while not self._credit:
                self._writable.clear()
                await self._writable.wait()
            # All the windows together would otherwise queue up here, ahead of a `cancel`.
            await self._link.drain()
            piece, data = data[: self._credit], data[self._credit :]
            self._credit -= len(piece)
            self._link.write(wire.frame(wire.DATA, self._channel, piece))

    def end(self) -> None:
        self._link.write(wire.frame(wire.END, self._channel))
