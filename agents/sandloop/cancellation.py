"""`CancellationToken`: stopping work from outside it."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


class CancellationToken:
    """Cancels whatever it was passed to. Any thread may call it, and it stays cancelled."""

    def __init__(self) -> None:
        self._cancelled = False
        self._callbacks: dict[object, Callable[[], object]] = {}
        self._lock = threading.Lock()

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            callbacks, self._callbacks = self._callbacks, {}
        for callback in callbacks.values():
            callback()

    def is_cancelled(self) -> bool:
        return self._cancelled

    def add_callback(self, callback: Callable[[], object]) -> None:
        """Call this on cancellation, or now if that has happened."""
        self._add(object(), callback)

    def link_future(self, future: "asyncio.Future[T]") -> "asyncio.Future[T]":
        """Cancel this future or task too. Returns it."""
        self._add(future, partial(_cancel, future))
        future.add_done_callback(self._forget)
        return future

    def _add(self, key: object, callback: Callable[[], object]) -> None:
        with self._lock:
            if not self._cancelled:
                self._callbacks[key] = callback
                return
        callback()

    def _forget(self, key: object) -> None:
        with self._lock:
            self._callbacks.pop(key, None)


async def cancellable(work: Awaitable[T], token: CancellationToken | None) -> T:
    """Await `work`. Once `token` is cancelled so is the work, which raises `CancelledError`."""
    return await (work if token is None else token.link_future(asyncio.ensure_future(work)))


def _cancel(future: "asyncio.Future[Any]") -> None:
    loop = future.get_loop()
    if asyncio._get_running_loop() is loop:
        future.cancel()
    else:
        with suppress(RuntimeError):  # The loop has closed, and its work has ended with it.
            loop.call_soon_threadsafe(future.cancel)
