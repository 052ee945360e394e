"""The sockets that carry a guest's stream."""

import os
import selectors
import socket
import ssl
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from ..guest.wire import CHUNK

T = TypeVar("T")


class _Descriptor(Protocol):
    def fileno(self) -> int: ...


class _Duplex(Protocol):
    def recv(self, size: int, /) -> bytes: ...
    def sendall(self, data: bytes, /) -> object: ...
    def shutdown(self, how: int, /) -> object: ...


_private: weakref.WeakSet[_Descriptor] = weakref.WeakSet()


def keep_from_children(stream: _Descriptor) -> None:
    _private.add(stream)


def private_pair() -> tuple[socket.socket, socket.socket]:
    """Connected sockets that a forked child does not keep."""
    pair = socket.socketpair()
    _private.update(pair)
    for end in pair:
        if end.family in (socket.AF_INET, socket.AF_INET6):  # On Windows. Small frames would wait.
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return pair


def as_plain_socket(stream: Any, release: Callable[[], None]) -> socket.socket:
    """Take over a stream of any transport, as a socket that asyncio can use.

    `release` is called when `stream` is no longer needed.
    """
    if isinstance(stream, ssl.SSLSocket):
        _private.add(stream)
        stream = _SharedTls(stream)
    elif isinstance(stream, socket.socket):
        plain = socket.socket(fileno=socket.dup(stream.fileno()))
        _private.add(plain)
        release()
        return plain
    else:  # An SSH channel or a named pipe.
        stream.settimeout(None)
        if hasattr(stream, "recv_into"):
            stream = _SharedPipe(stream)
    ours, theirs = private_pair()

    def pump_both_ways() -> None:
        outward = threading.Thread(target=_pump, args=(theirs, stream), daemon=True)
        outward.start()
        _pump(stream, theirs)
        outward.join()
        theirs.close()
        release()

    threading.Thread(target=pump_both_ways, daemon=True).start()
    return ours


def _pump(source: _Duplex, sink: _Duplex) -> None:
    # A named pipe ends with an error that is no OSError. Whatever it is, both sides must hear.
    with suppress(Exception):
        while data := source.recv(CHUNK):
            sink.sendall(data)
    for end in (source, sink):
        with suppress(Exception):
            end.shutdown(socket.SHUT_RDWR)


class _SharedPipe:
    """A Windows named pipe that one thread reads while another writes.

    The SDK's `recv` waits on the pipe itself, where the end of a write passes for its own.
    """

    def __init__(self, pipe: Any) -> None:
        self._pipe, self.sendall, self.shutdown = pipe, pipe.sendall, pipe.shutdown

    def recv(self, size: int) -> bytes:
        buffer = bytearray(size)
        return bytes(buffer[: self._pipe.recv_into(buffer)])


class _SharedTls:
    """A TLS socket that one thread reads while another writes.

    OpenSSL allows one call at a time on a connection, so the waiting is done outside those calls.
    """

    def __init__(self, tls: ssl.SSLSocket) -> None:
        self._tls = tls
        self._lock = threading.Lock()
        tls.setblocking(False)

    def recv(self, size: int) -> bytes:
        return self._when_ready(self._tls.recv, size)

    def sendall(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            unsent = unsent[self._when_ready(self._tls.send, unsent) :]

    def shutdown(self, how: int) -> None:
        # The TLS socket's own method would have it send whatever follows in the clear.
        socket.socket.shutdown(self._tls, how)

    def _when_ready(self, call: Callable[[Any], T], argument: object) -> T:
        while True:
            try:
                with self._lock:
                    return call(argument)
            except ssl.SSLWantReadError:
                event = selectors.EVENT_READ
            except ssl.SSLWantWriteError:
                event = selectors.EVENT_WRITE
            with selectors.DefaultSelector() as selector:
                selector.register(self._tls, event)
                selector.select(1)  # The other thread's call may take the record that is awaited.


def _let_go() -> None:
    """A forked child that kept a stream open would keep the sandbox alive after its owner."""
    if descriptors := [stream.fileno() for stream in _private if stream.fileno() >= 0]:
        with open(os.devnull, "rb") as nothing:
            for descriptor in descriptors:
                os.dup2(nothing.fileno(), descriptor, inheritable=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go)
