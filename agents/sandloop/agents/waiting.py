"""Waiting for a person, in a way that Ctrl-C can end."""

import asyncio
import inspect
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any

from sandloop_executor.bridge import background_loop, call_back, in_daemon_thread

from ..console import write
from ..text import inert

_line: Future[str] | None = None
"""The last read of stdin. One that was cancelled goes on, and serves the next question."""


async def call_person(read: Callable[..., Any], prompt: str, *more: object) -> Any:
    """Ctrl-C reaches a blocking caller's own thread, and so that reads for itself.

    It does not reach a worker of the user's loop, for which `asyncio.run` would wait until Enter.
    """
    prompt = inert(prompt)
    if inspect.iscoroutinefunction(read) or asyncio.get_running_loop() is background_loop():
        return await call_back(read, prompt, *more)
    if read is input and inspect.isbuiltin(read):  # A notebook has an `input` of its own.
        return await _next_line(prompt)
    context = copy_context()

    def call(stdin: object = sys.stdin) -> Any:
        """Holds `stdin`: were it closed at exit in the middle of a read, Python would abort."""
        return context.run(read, prompt, *more)

    answer = await in_daemon_thread(call)
    return await answer if inspect.isawaitable(answer) else answer


async def _next_line(prompt: str) -> str:
    """Not with `input`: under `readline`, an exit in the middle of it leaves the echo off."""
    global _line
    if _line is None or _line.done():  # A line typed since then answered an older question.
        _line = Future()
        _line.set_running_or_notify_cancel()
        threading.Thread(target=_read_into, args=(_line,), daemon=True).start()
    write(prompt)
    if not (line := await asyncio.wrap_future(_line)):
        raise EOFError
    return line.removesuffix("\n")


def _read_into(line: Future[str]) -> None:
    try:
        line.set_result(sys.stdin.readline())
    except Exception as error:
        line.set_exception(error)
