"""The loopback port that the proxy variables name. It passes bytes on; the host decides."""

from __future__ import annotations

import itertools
import os
import selectors
import socket
from collections.abc import Callable

from . import wire
from .loop import Loop, Stream


class Relay:
    def __init__(self, loop: Loop, send: Callable[[bytes], None], direct: str) -> None:
        """`direct` lists the hosts that mean the sandbox itself, and so bypass the proxy."""
        self._loop, self._send = loop, send
        self._connections: dict[int, _Connection] = {}
        self._channels = itertools.count(wire.FIRST_CONNECTION)
        self._listener = socket.socket()
        self._listener.bind((b"127.0.0.1", 0))  # As text it would import the IDNA codec.
        self._listener.listen(1024)
        self._listener.setblocking(False)
        self._listen()
        address = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        for name, value in {"http": address, "https": address, "no": direct}.items():
            os.environ[f"{name}_proxy"] = os.environ[f"{name.upper()}_PROXY"] = value

    def receive(self, kind: int, channel: int, payload: bytes) -> None:
        if connection := self._connections.get(channel):
            connection.receive(kind, payload)

    def drop_all(self) -> None:
        for connection in list(self._connections.values()):
            connection.close()

    def _listen(self) -> None:
        """Connections past the limit wait in the listener's queue."""
        has_room = len(self._connections) < wire.MAX_CONNECTIONS
        self._loop.watch(self._listener.fileno(), selectors.EVENT_READ * has_room, self._accept)

    def _accept(self, events: int) -> None:
        try:
            client, _ = self._listener.accept()
        except OSError:
            return
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        channel = next(self._channels)
        stream = Stream(self._loop, client.detach())
        self._connections[channel] = _Connection(stream, channel, self._send, self._closed)
        self._listen()

    def _closed(self, channel: int) -> None:
        del self._connections[channel]
        self._listen()


class _Connection:
    def __init__(
        self,
        stream: Stream,
        channel: int,
        send: Callable[[bytes], None],
        on_closed: Callable[[int], None],
    ) -> None:
        self._stream, self._channel, self._send, self._on_closed = stream, channel, send, on_closed
        self._credit = wire.WINDOW
        self._ending = False
        send(wire.frame(wire.OPEN, channel))
        stream.on_data, stream.on_sent, stream.on_broken = self._forward, self._sent, self.close
        stream.allow(self._credit)

    def receive(self, kind: int, payload: bytes) -> None:
        if kind == wire.DATA:
            self._stream.write(payload)
        elif kind == wire.CREDIT:
            self._credit += int.from_bytes(payload, "big")
            self._stream.allow(self._credit)
        else:
            self._ending = True
            self._sent(0)

    def close(self) -> None:
        self._stream.close()
        self._send(wire.frame(wire.CLOSE, self._channel))
        self._on_closed(self._channel)

    def _forward(self, data: bytes) -> None:
        self._credit -= len(data)
        self._stream.allow(self._credit)
        self._send(wire.frame(wire.DATA if data else wire.END, self._channel, data))

    def _sent(self, size: int) -> None:
        if not self._ending:
            self._send(wire.credit(self._channel, size))
        elif not self._stream.backlog:
            self.close()
