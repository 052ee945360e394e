"""The loopback port that the proxy variables name. It passes bytes on; the host decides."""

from __future__ import annotations

import itertools
import os
import selectors
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from . import wire
from .loop import Loop, Stream

_LINGER = 5


class Relay:
    def __init__(self, loop: Loop, send: Callable[[bytes], None], direct: str) -> None:
        """`direct` lists the hosts that mean the sandbox itself, and so bypass the proxy."""
        self._loop, self._send = loop, send
        self._connections: dict[int, _Connection] = {}
        self._hung_up: dict[int, _Connection] = {}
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
        has_room = len(self._connections) < wire.MAX_CONNECTIONS or bool(self._hung_up)
        self._loop.watch(self._listener.fileno(), selectors.EVENT_READ * has_room, self._accept)

    def _accept(self, events: int) -> None:
        if len(self._connections) >= wire.MAX_CONNECTIONS and self._hung_up:
            # A client that gave up on a silent server looks just like one that has only finished
            # sending. So it keeps its place until another needs it.
            next(iter(self._hung_up.values())).close()
        try:
            client, _ = self._listener.accept()
        except OSError:
            return
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        channel = next(self._channels)
        connection = _Connection(self._loop, client.detach(), channel, self._send)
        connection.on_hang_up, connection.on_closed = self._note_hang_up, self._forget
        self._connections[channel] = connection
        self._listen()

    def _note_hang_up(self, channel: int) -> None:
        self._hung_up[channel] = self._connections[channel]
        self._listen()

    def _forget(self, channel: int) -> None:
        del self._connections[channel]
        self._hung_up.pop(channel, None)
        self._listen()


class _Connection:
    def __init__(self, loop: Loop, fd: int, channel: int, send: Callable[[bytes], None]) -> None:
        self.on_hang_up: Callable[[int], None] = lambda channel: None
        self.on_closed: Callable[[int], None] = lambda channel: None
        self._loop, self._fd, self._channel, self._send = loop, fd, channel, send
        self._credit = wire.WINDOW
        self._ending = False
        send(wire.frame(wire.OPEN, channel))
        self._stream = stream = Stream(loop, fd, self._forward)
        stream.on_sent, stream.on_broken = self._sent, self.close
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
        self._release()

    def _release(self) -> None:
        self._send(wire.frame(wire.CLOSE, self._channel))
        self.on_closed(self._channel)

    def _forward(self, data: bytes) -> None:
        self._credit -= len(data)
        self._stream.allow(self._credit)
        self._send(wire.frame(wire.DATA if data else wire.END, self._channel, data))
        if not data:
            self.on_hang_up(self._channel)
        elif sys.platform == "linux":
            # Behind a proxy, urllib3 holds a body back until its head has been acknowledged.
            with _as_socket(self._fd) as client:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _sent(self, size: int) -> None:
        if not self._ending:
            self._send(wire.credit(self._channel, size))
        elif not self._stream.backlog:
            self._release()
            self._linger()

    def _linger(self) -> None:
        """Closing on a client that is still sending would reset it before it had read the reply."""
        stream = self._stream
        if stream.on_data is None:
            stream.close()
            return
        with _as_socket(self._fd) as client:
            client.shutdown(socket.SHUT_WR)
        deadline = self._loop.after(_LINGER, stream.close)

        def discard(data: bytes) -> None:
            if not data:
                deadline.cancel()
                stream.close()

        stream.on_data = discard
        stream.allow(wire.CHUNK)


@contextmanager
def _as_socket(fd: int) -> Iterator[socket.socket]:
    """The descriptor stays its stream's own, and a client that is gone shows there."""
    borrowed = socket.socket(fileno=fd)
    with suppress(OSError):
        yield borrowed
    borrowed.detach()
