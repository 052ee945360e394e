"""The frames on the one stream between the host and the guest.

A frame is a kind, a channel, a length and that many bytes. Messages are JSON objects with an `op`.

    host to guest                          guest to host
    start    the sandbox's settings        ready     or `failed`, with the reason
    folder, file, link, remove             rejected  a file that could not be written
    run      one block, or a command       exited    how it ended, after the last of its output
    cancel   stop that block               folder, file, remove, skipped
    collect  send a file by name           done      after `run` and `collect`
    inventory                              inventory the Python version and the packages
    alive    to a pod, every few seconds

A `file` message is followed by its bytes and an END on the FILE channel. Each proxied connection
is a channel of its own. Its sender may be at most WINDOW bytes ahead of the CREDIT it has been
given, so a slow connection holds up nothing else.
"""

from __future__ import annotations

import json
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Message = dict[str, Any]

MESSAGE, DATA, END, OPEN, CREDIT, CLOSE = range(6)
CONTROL, STDOUT, STDERR, FILE, FIRST_CONNECTION = range(5)

CHUNK = 256 * 1024
WINDOW = 256 * 1024
MAX_CONNECTIONS = 128

_HEADER = struct.Struct("!BII")


class ProtocolError(Exception):
    """The other side broke the rules of the stream."""


def frame(kind: int, channel: int, payload: bytes = b"") -> bytes:
    return _HEADER.pack(kind, channel, len(payload)) + payload


def message(op: str, **fields: object) -> bytes:
    return frame(MESSAGE, CONTROL, json.dumps({"op": op, **fields}).encode())


def credit(channel: int, size: int) -> bytes:
    return frame(CREDIT, channel, size.to_bytes(4, "big"))


class FrameReader:
    """Turns bytes, cut anywhere, back into frames."""

    def __init__(self, max_payload: int = 2**32) -> None:
        self._max_payload = max_payload
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def pop(self) -> tuple[int, int, bytes] | None:
        """The next whole frame as (kind, channel, payload), if there is one."""
        if len(self._buffer) < _HEADER.size:
            return None
        kind, channel, size = _HEADER.unpack_from(self._buffer)
        if kind > CLOSE or size > self._max_payload:
            raise ProtocolError(f"a frame of kind {kind} and {size} bytes")
        end = _HEADER.size + size
        if len(self._buffer) < end:
            return None
        payload = bytes(memoryview(self._buffer)[_HEADER.size : end])
        del self._buffer[:end]
        return kind, channel, payload
