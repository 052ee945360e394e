"""A small event loop. Importing asyncio would take longer than the rest of a native start, and
threads could not be started once a block has used up the process limit."""

from __future__ import annotations

import os
import selectors
import signal
import time
from collections.abc import Callable

from .wire import CHUNK


class Timer:
    def __init__(self, timers: set[Timer], due: float, action: Callable[[], object]) -> None:
        self._timers, self.due, self.action = timers, due, action
        timers.add(self)

    @property
    def is_pending(self) -> bool:
        return self in self._timers

    def cancel(self) -> None:
        self._timers.discard(self)


class Loop:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._timers: set[Timer] = set()

    def after(self, seconds: float, action: Callable[[], object]) -> Timer:
        return Timer(self._timers, time.monotonic() + seconds, action)

    def watch(self, fd: int, events: int, on_ready: Callable[[int], None]) -> None:
        """Replace what `fd` is watched for. With no events it is not watched."""
        if fd in self._selector.get_map():
            self._selector.unregister(fd)
        if events:
            self._selector.register(fd, events, on_ready)

    def on_child_exit(self, action: Callable[[], None]) -> None:
        Stream(self, wake_on_child_exit(), lambda _: action())

    def run_forever(self) -> None:
        while True:
            timer = min(self._timers, key=lambda timer: timer.due, default=None)
            wait = None if timer is None else min(timer.due - time.monotonic(), 3600)
            # Descriptors come first: a slow timer that is always due must not shut them out.
            for key, events in self._selector.select(wait):
                key.data(events)
            if timer and timer.is_pending and timer.due <= time.monotonic():
                timer.cancel()
                timer.action()


def wake_on_child_exit() -> int:
    """A descriptor that becomes readable whenever a child of this process ends or stops."""
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
    return readable


class Stream:
    """A descriptor that is read and written without blocking.

    `on_data` gets each piece that arrives, and `b""` once at the end. `on_sent` gets the number of
    bytes that have just left the backlog. `on_broken` is called if the other end stops reading.
    """

    def __init__(self, loop: Loop, fd: int, on_data: Callable[[bytes], None] | None = None) -> None:
        self._loop, self._fd = loop, fd
        self.on_data = on_data
        self.on_sent: Callable[[int], None] = lambda size: None
        self.on_broken: Callable[[], None] = lambda: None
        self.backlog = bytearray()
        self.closed = False
        self._allowance = CHUNK
        self._events = 0
        self._is_gathering = False
        os.set_blocking(fd, False)
        self._rewatch()

    def allow(self, size: int) -> None:
        """Read at most this much at a time. Zero pauses reading."""
        self._allowance = min(size, CHUNK)
        self._rewatch()

    def read_now(self, size: int) -> None:
        """Pass on what is waiting, whether or not reading is paused."""
        on_data = self.on_data
        if self.closed or on_data is None:
            return
        try:
            data = os.read(self._fd, size)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self.on_data = None
            self._rewatch()
        on_data(data)

    def write(self, data: bytes) -> None:
        self.backlog += data
        is_waiting = self._events & selectors.EVENT_WRITE
        if not is_waiting and (not self._is_gathering or len(self.backlog) >= CHUNK):
            self._flush()

    def gather(self) -> None:
        """Hold small writes back until `release`, so that they go out as one."""
        self._is_gathering = True

    def release(self) -> None:
        self._is_gathering = False
        if self.backlog:
            self._flush()

    def close(self) -> None:
        if not self.closed:
            self._loop.watch(self._fd, 0, self._ready)
            self.closed = True
            os.close(self._fd)

    def _ready(self, events: int) -> None:
        if events & selectors.EVENT_WRITE:
            self._flush()
        if events & selectors.EVENT_READ and self._allowance:
            self.read_now(self._allowance)

    def _flush(self) -> None:
        if self.closed:
            return
        try:
            sent = os.write(self._fd, self.backlog)
        except BlockingIOError:
            sent = 0
        except OSError:
            self.backlog.clear()
            self._rewatch()
            self.on_broken()
            return
        del self.backlog[:sent]
        self._rewatch()
        if sent:
            self.on_sent(sent)

    def _rewatch(self) -> None:
        events = selectors.EVENT_READ if self.on_data and self._allowance else 0
        if self.backlog:
            events |= selectors.EVENT_WRITE
        if events != self._events and not self.closed:
            self._events = events
            self._loop.watch(self._fd, events, self._ready)
