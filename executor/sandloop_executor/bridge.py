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
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, cast

from .errors import SandloopError

T = TypeVar("T")

WAKE_INTERVAL = 0.2
"""Neither Ctrl-C on Windows nor a notebook's interrupt is sure to wake a thread that waits."""


class _Caller:
    """A thread that is waiting in `block_on`."""

    def __init__(self) -> None:
        self.inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.waiting = True

    def serve(self) -> None:
        while self.waiting or not self.inbox.empty():
            try:
                work = self.inbox.get(timeout=WAKE_INTERVAL)
            except Empty:
                continue
            work()

    def run(self, future: Future[T], function: Callable[[], T]) -> None:
        try:
            _fulfil(future, function)
        except BaseException:
            # Told before it is cancelled, the work would take this for an error and go on.
            self.inbox.put(partial(_interrupt, future))
            raise

    def release(self, _: object = None) -> None:
        self.waiting = False
        self.inbox.put(lambda: None)

    def leave(self) -> None:
        """The thread has stopped waiting, so what it had yet to run needs another."""
        self.release()
        threading.Thread(target=self.serve, daemon=True).start()


_caller: contextvars.ContextVar[_Caller | None] = contextvars.ContextVar("caller", default=None)
_loop: asyncio.AbstractEventLoop | None = None
_loop_lock = threading.Lock()


def background_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _loop_lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_run, args=(_loop,), name="sandloop", daemon=True).start()
        return _loop


def _run(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # asyncio lets these two out of any task. The task's own caller gets them all the same.
        with suppress(KeyboardInterrupt, SystemExit):
            loop.run_forever()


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

    def cancel() -> None:
        if tasks:
            tasks[0].cancel()
        else:
            coroutine.close()
            caller.release()

    try:
        loop.call_soon_threadsafe(start)
        caller.serve()
    except BaseException:
        try:
            loop.call_soon_threadsafe(cancel)
            caller.serve()
        except BaseException:
            loop.call_soon_threadsafe(caller.leave)
            raise
        with suppress(BaseException):
            tasks[0].result()
        raise
    return tasks[0].result()


async def on_background_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """Await, from any loop, work on something that lives on the bridge's."""
    loop = background_loop()
    if asyncio.get_running_loop() is loop:
        return await coroutine
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, loop))


async def call_back(function: Callable[..., T | Awaitable[T]], *arguments: object) -> T:
    """Call a user's function, plain or async, without ever blocking the loop."""
    caller, context = _caller.get(), contextvars.copy_context()
    # The function may run a loop of its own, whose callbacks cannot wait for this busy thread.
    context.run(_caller.set, None)
    call = partial(context.run, function, *arguments)
    result: Any
    if inspect.iscoroutinefunction(function):
        result = function(*arguments)
    elif caller is not None and caller.waiting:
        future: Future[Any] = Future()
        caller.inbox.put(partial(caller.run, future, call))
        result = await asyncio.wrap_future(future)
    else:
        result = await asyncio.to_thread(_without_stop_iteration, call)
    return cast(T, await result if inspect.isawaitable(result) else result)


async def in_daemon_thread(function: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, for slow work that must not hold up the interpreter's exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            _fulfil(future, function)
        finally:
            _interrupt(future)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


def _fulfil(future: Future[T], function: Callable[[], T]) -> None:
    if not future.set_running_or_notify_cancel():
        return
    try:
        future.set_result(_without_stop_iteration(function))
    except Exception as error:
        future.set_exception(error)


def _interrupt(future: Future[Any]) -> None:
    if not future.done():
        future.set_exception(InterruptedError("The caller was interrupted."))


def _without_stop_iteration(function: Callable[[], T]) -> T:
    """An asyncio future cannot hold that exception, and would never be done."""
    try:
        return function()
    except StopIteration as error:
        raise RuntimeError("A callback raised StopIteration.") from error


def _forget_loop() -> None:
    """A forked child has no copy of the loop's thread."""
    global _loop, _loop_lock
    _loop, _loop_lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_loop)
