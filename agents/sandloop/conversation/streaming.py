"""From work that emits events to an iterator that yields them."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from contextlib import aclosing, suppress
from typing import Any, TypeVar

from ..events import Emit, Event

T = TypeVar("T")

CaughtUp = Callable[[], Awaitable[object]]
"""Returns when the reader has dealt with all that was emitted, and asks for more."""


def stream(work: Callable[[Emit], Coroutine[Any, Any, T]]) -> AsyncGenerator[Event | T, None]:
    """Yield the events of `work`, and then its result.

    One task owns the work from start to end. A reader who leaves cancels it, and waits for it to
    clean up.
    """
    return paced_stream(lambda emit, _: work(emit))


async def paced_stream(
    work: Callable[[Emit, CaughtUp], Coroutine[Any, Any, T]],
) -> AsyncGenerator[Event | T, None]:
    """The same, for work that does not want to run ahead of its reader."""
    loop = asyncio.get_running_loop()
    items: asyncio.Queue[Event | asyncio.Event | None] = asyncio.Queue()

    def emit(item: Event | asyncio.Event | None) -> None:
        if asyncio._get_running_loop() is loop:
            items.put_nowait(item)
        else:
            with suppress(RuntimeError):  # A thread may outlast the loop.
                loop.call_soon_threadsafe(items.put_nowait, item)

    async def caught_up() -> None:
        emit(mark := asyncio.Event())
        await mark.wait()

    task = asyncio.create_task(work(emit, caught_up))
    task.add_done_callback(lambda _: emit(None))
    try:
        while (item := await items.get()) is not None:
            if isinstance(item, asyncio.Event):
                item.set()
            else:
                yield item
        yield task.result()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


async def last(items: AsyncGenerator[Event | T, None]) -> T:
    """Drain a stream for its result."""
    async with aclosing(items):
        async for item in items:
            if not isinstance(item, Event):
                return item
    raise AssertionError("A stream ends with its result.")
