"""Ending on Ctrl-C or SIGTERM, once every sandbox is gone."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def interrupt_on_signals() -> None:
    """SIGTERM then does what Ctrl-C does. A script starts `command &` with that one ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))


def run_until_stopped(work: Coroutine[Any, Any, T]) -> T:
    """A signal cancels the work, and the command then exits as a shell reports that signal."""
    received: list[int] = []

    async def stoppable() -> T:
        task = asyncio.ensure_future(work)

        def stop(number: int) -> None:
            received.append(number)
            task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # On Windows, Ctrl-C does as much by itself.
                asyncio.get_running_loop().add_signal_handler(number, stop, number)
        return await task

    try:
        return asyncio.run(stoppable())
    except asyncio.CancelledError:
        raise SystemExit(128 + received[0]) from None
