"""The one bridge between blocking callers and the async core.

The event loop has a thread of its own. A blocking caller waits for its coroutine and meanwhile
runs that coroutine's blocking callbacks. So the bridge works where a loop is already running, as
in a notebook, and a callback may make blocking calls in its turn.
"""

import asyncio
import contextvars
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar, cast

from .errors import SandloopError

T = TypeVar("T")


class _Caller:
    """A thread that is waiting in `block_on`."""

    def __init__(self) -> None:
        self.inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.waiting = True

    def serve(self) -> None:
        while self.waiting:
            self.inbox.get()()

    def release(self, _: object) -> None:
        self.inbox.put(partial(setattr, self, "waiting", False))


_caller: contextvars.ContextVar[_Caller | None] = contextvars.ContextVar("caller", default=None)
_loop: asyncio.AbstractEventLoop | None = None
_loop_lock = threading.Lock()


def background_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _loop_lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="sandloop", daemon=True).start()
        return _loop


def block_on(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end.

    Ctrl-C cancels it and waits for it to clean up. A second Ctrl-C stops the waiting.
    """
    loop = background_loop()
    if asyncio._get_running_loop() is loop:
        coroutine.close()
        raise SandloopError(
            "A blocking Sandloop call was made from an async callback, where it would wait for "
            "ever. Await its async form, or make the callback a plain function."
        )
    caller = _Caller()
    context = contextvars.copy_context()
    context.run(_caller.set, caller)
    tasks: list[asyncio.Task[T]] = []

    def start() -> None:
        tasks.append(loop.create_task(coroutine, context=context))
        tasks[0].add_done_callback(caller.release)

    loop.call_soon_threadsafe(start)
    try:
        caller.serve()
    except BaseException:
        loop.call_soon_threadsafe(lambda: tasks[0].cancel())
        caller.serve()
        with suppress(BaseException):
            tasks[0].result()
        raise
    return tasks[0].result()


async def call_back(function: Callable[..., T | Awaitable[T]], *arguments: object) -> T:
    """Call a user's function, plain or async, without ever blocking the loop."""
    caller = _caller.get()
    result: Any
    if inspect.iscoroutinefunction(function):
        result = function(*arguments)
    elif caller is not None and caller.waiting:
        future: Future[Any] = Future()
        caller.inbox.put(partial(_fulfil, future, partial(function, *arguments)))
        result = await asyncio.wrap_future(future)
    else:
        result = await asyncio.to_thread(function, *arguments)
    return cast(T, await result if inspect.isawaitable(result) else result)


async def in_daemon_thread(function: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, for slow work that must not hold up the interpreter's exit."""
    future: Future[T] = Future()
    threading.Thread(target=_fulfil, args=(future, function), daemon=True).start()
    return await asyncio.wrap_future(future)


def _fulfil(future: Future[T], function: Callable[[], T]) -> None:
    if not future.set_running_or_notify_cancel():
        return
    try:
        future.set_result(function())
    except Exception as error:
        future.set_exception(error)
    except BaseException:
        future.set_exception(InterruptedError("The caller was interrupted."))
        raise


def _forget_loop() -> None:
    """A forked child has no copy of the loop's thread."""
    global _loop, _loop_lock
    _loop, _loop_lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_loop)
