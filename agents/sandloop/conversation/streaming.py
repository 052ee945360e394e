"""From work that emits events to an iterator that yields them."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import aclosing, suppress
from typing import Any, TypeVar

from ..events import Emit, Event

T = TypeVar("T")


async def stream(work: Callable[[Emit], Coroutine[Any, Any, T]]) -> AsyncGenerator[Event | T, None]:
    """Yield the events of `work`, and then its result.

    One task owns the work from start to end. A reader who leaves cancels it, and waits for it to
    clean up.
    """
    loop = asyncio.get_running_loop()
    events: asyncio.Queue[Event | None] = asyncio.Queue()

    def emit(event: Event | None) -> None:
        with suppress(RuntimeError):  # A thread may outlast the loop.
            loop.call_soon_threadsafe(events.put_nowait, event)

    task = asyncio.create_task(work(emit))
    task.add_done_callback(lambda _: emit(None))
    try:
        while (event := await events.get()) is not None:
            yield event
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
