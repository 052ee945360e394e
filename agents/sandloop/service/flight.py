"""A run while it is going on."""

import asyncio
import json
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from sandloop_executor.bridge import in_daemon_thread
from sandloop_executor.errors import SandloopError

from ..agents.user_input import InputFunc
from ..events import Emit, Event, InputRequestedEvent, NoticeEvent
from ..models.opening import sharing_local_servers
from ..store import RunStore
from ..task.record import RunEndedEvent, is_kept
from .feed import Feed
from .refusals import Conflict
from .schemas import Answer, Question

Work = Callable[[Emit, InputFunc], Coroutine[Any, Any, object]]

SOURCE = "service"
"""The source of the notice that says why a run was interrupted."""


class Flight:
    """A run writes each event to SQLite before it goes on, so it has a thread and a loop of its
    own. All that is public here belongs to the server's loop.
    """

    def __init__(self, run: str, store: RunStore, stored: int, patience: float, watch: Emit):
        """It waits `patience` seconds for an answer. `watch` sees each stored event."""
        self.run = run
        self.feed = Feed(stored)
        self.question: Question | None = None
        self.verdict: RunEndedEvent | None = None
        self.began = asyncio.Event()
        """Set by the first event. What goes wrong before that goes to whoever made the request."""
        self.landed = asyncio.Event()
        self._store, self._patience, self._watch = store, patience, watch
        self._loop = asyncio.get_running_loop()
        self._has_emitted = self._has_ended = False
        self._stop: Future[str] = Future()
        self._answer: Future[str] = Future()

    @property
    def status(self) -> str:
        return "waiting" if self.question else "running"

    async def fly(self, work: Work) -> BaseException | None:
        """Do the work, and return what it failed with if it never began."""
        return await in_daemon_thread(lambda: self._in_its_thread(work))

    def land(self) -> None:
        """Wake all who wait on it."""
        self.question = None
        self.feed.close()
        self.began.set()
        self.landed.set()

    def stop(self, reason: str) -> None:
        """The run is left interrupted, and can be resumed."""
        self.question = None
        if not self._stop.done():
            self._stop.set_result(reason)

    def answer(self, answer: Answer) -> None:
        if self.question is None or answer.question not in (None, self.question.id):
            raise Conflict(f"Run {self.run} is not waiting for that answer. Get its state again.")
        self.question = None
        if self._answer.set_running_or_notify_cancel():
            self._answer.set_result(answer.text)

    def _in_its_thread(self, work: Work) -> BaseException | None:
        try:
            asyncio.run(self._until_stopped(work))
            return None
        except asyncio.CancelledError:
            reason = self._stop.result(0) if self._stop.done() else "The run was cancelled."
        except BaseException as error:
            if not self._has_emitted:
                return error
            reason = str(error)
            if not isinstance(error, SandloopError):
                logging.getLogger("sandloop").exception("Run %s broke down.", self.run)
                reason = "The run broke down. The server's log has the details."
        if self._has_emitted and not self._has_ended:
            with suppress(SandloopError), self._store.holding(self.run):
                self._store.append(self.run, NoticeEvent(source=SOURCE, content=reason).dump())
        return None

    async def _until_stopped(self, work: Work) -> None:
        with sharing_local_servers():
            task = asyncio.create_task(work(self._emit, self._ask))
        asyncio.wrap_future(self._stop).add_done_callback(lambda _: task.cancel())
        await task

    async def _ask(self, prompt: str) -> str:
        timer = asyncio.get_running_loop().call_later(
            self._patience,
            self._loop.call_soon_threadsafe,
            self.stop,
            f"Nobody answered within {self._patience:g} s.",
        )
        try:
            return await asyncio.wrap_future(self._answer)
        finally:
            timer.cancel()

    def _emit(self, event: Event) -> None:
        self._has_emitted = True
        self._has_ended |= isinstance(event, RunEndedEvent)
        if isinstance(event, InputRequestedEvent):
            self._answer = Future()
        if is_kept(event):
            self._loop.call_soon_threadsafe(self._on_stored, event, self._store.count(self.run))
        else:
            self._loop.call_soon_threadsafe(self._on_piece, event.type, json.dumps(event.dump()))

    def _on_stored(self, event: Event, number: int) -> None:
        if isinstance(event, InputRequestedEvent) and not self._stop.done():
            self.question = Question(id=number, prompt=event.prompt, block=event.block)
        elif isinstance(event, RunEndedEvent):
            self.question, self.verdict = None, event
        self.feed.advance(number)
        self.began.set()
        self._watch(event)

    def _on_piece(self, kind: str, text: str) -> None:
        self.feed.add(kind, text)
        self.began.set()
