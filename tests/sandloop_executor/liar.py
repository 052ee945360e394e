"""A guest that says whatever a test wants, played by a thread at the far end of a real link."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from unittest.mock import patch

from sandloop import Sandbox
from sandloop_executor import parcel
from sandloop_executor.backends import Link, Place
from sandloop_executor.guest import wire

READY = wire.message("ready", kernel=0, platform={}, mounts={})
EXITED = wire.message("exited", code=0, cause="", kernel=0)
DONE = wire.message("done", too_many_files=False)
END = wire.frame(wire.END, wire.FILE)
HANG_UP = object()


def announce(path, size):
    return wire.message("file", path=path, size=size, executable=False)


def data(content, channel=wire.FILE):
    return wire.frame(wire.DATA, channel, content)


def file(path, content=b"from the guest"):
    return announce(path, len(content)) + (data(content) if content else b"") + END


def folder(path):
    return wire.message("folder", path=path)


def remove(path):
    return wire.message("remove", path=path)


class Liar(Link):
    """Answers each `run` or `collect` with the next of `replies`: any number of byte strings."""

    backend = "host"

    def __init__(self, replies, greeting, reads):
        super().__init__(Place(can_mount=False))
        self._replies, self._greeting, self._reads = replies, greeting, reads

    async def start(self):
        ours, self._theirs = socket.socketpair()
        self._thread = threading.Thread(target=self._play, daemon=True)
        self._thread.start()
        await self.attach(ours)
        return self

    def _play(self):
        frames = wire.FrameReader()
        with suppress(OSError), self._theirs.makefile("rb") as stream:
            stream.read(len(parcel.program()))
            self._theirs.sendall(self._greeting)
            while self._reads and (received := stream.read1()):
                frames.feed(received)
                for kind, _, payload in iter(frames.pop, None):
                    if kind == wire.MESSAGE and json.loads(payload)["op"] in ("run", "collect"):
                        self._say(next(self._replies))

    def _say(self, reply):
        for piece in reply:
            if piece is HANG_UP:
                self._theirs.shutdown(socket.SHUT_RDWR)
            else:
                self._theirs.sendall(piece)

    async def _remove(self):
        self._thread.join()
        self._theirs.close()

    def explain_failed_start(self, symptom):
        return symptom


@contextmanager
def lied_to(*replies, greeting=READY, reads=True, **options):
    """A sandbox whose guests, one after another, give these replies."""
    remaining = iter(replies)

    async def start_guest(launch):
        return await Liar(remaining, greeting, reads).start()

    with patch("sandloop_executor.session.start_guest", start_guest), Sandbox(**options) as box:
        yield box
