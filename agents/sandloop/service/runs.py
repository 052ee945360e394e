"""Starting, steering and reading runs."""

import asyncio
import dataclasses
from collections.abc import AsyncGenerator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from sandloop_executor.errors import ConfigurationError

from ..agents.user_input import InputFunc
from ..events import Emit
from ..store import RunStore, RunSummary
from ..task.options import TaskOptions
from ..task.solving import begin, take_up
from ..teams.files import load_team
from . import archive, files, scratch
from .ceiling import Ceiling
from .chores import Chores
from .feed import Entry, Feed, Position, follow
from .files import Upload
from .flight import Flight, Work
from .metrics import Metrics
from .refusals import Conflict
from .schemas import Answer, FileList, NewRun, Resumption, RunList, RunState
from .shelf import TeamShelf


class Runs:
    """A run keeps the `place` that it is given until it ends. An unknown id raises NotFound."""

    def __init__(
        self,
        store: RunStore,
        ceiling: Ceiling,
        shelf: TeamShelf,
        patience: float,
        metrics: Metrics,
        chores: Chores,
    ) -> None:
        self._store, self._ceiling, self._shelf = store, ceiling, shelf
        self._patience, self._metrics, self._chores = patience, metrics, chores
        self._flights: dict[str, Flight] = {}

    async def start(self, order: NewRun, uploads: Sequence[Upload], place: ExitStack) -> RunState:
        """It returns once the run is stored."""
        options, run = self._ceiling.for_run(order), scratch.new_id()
        folder = self._store.folder(run)
        if order.team is not None:
            options["team"] = await asyncio.to_thread(self._shelf.to_run, order.team)

        async def work(emit: Emit, ask: InputFunc) -> None:
            given = options | self._given(uploads, folder / "uploads" / scratch.new_id(), ask)
            await begin(order.task, given, emit, run_id=run)

        await self._launch(run, 0, work, place, folder)
        return await self.state(run)

    async def resume(
        self, run: str, order: Resumption, uploads: Sequence[Upload], place: ExitStack
    ) -> RunState:
        if uploads and order.task is None:
            raise ConfigurationError("Files belong to a question. Give a `task` with them.")
        await self.let_it_land(run)
        known = await asyncio.to_thread(archive.count, self._store, run)
        setting = await asyncio.to_thread(archive.setting_of, self._store, run)
        stored = setting.options()
        options = self._ceiling.for_run(order, stored)
        await asyncio.to_thread(archive.check_resumable, self._store, setting, options, uploads)
        if await asyncio.to_thread(self._store.is_held, run) or run in self._flights:
            raise Conflict(f"Run {run} is still going. Wait for it, or cancel it.")
        if stored.get("team"):
            self._shelf.to_run(load_team(stored["team"]))
        folder = self._store.folder(run) / "uploads" / scratch.new_id()

        async def work(emit: Emit, ask: InputFunc) -> None:
            await take_up(run, order.task, options | self._given(uploads, folder, ask), emit)

        await self._launch(run, known, work, place, folder)
        return await self.state(run)

    async def state(self, run: str) -> RunState:
        await self.let_it_land(run)
        flight = self._flights.get(run)
        state = await asyncio.to_thread(archive.state, self._store, run)
        if flight is None:
            return state
        going = {"status": flight.status, "reason": "", "answer": "", "question": flight.question}
        return state.model_copy(update=going)

    async def file_list(self, run: str) -> FileList:
        return await asyncio.to_thread(archive.listing, self._store, run)

    async def open_file(self, run: str, name: str) -> BinaryIO:
        return await asyncio.to_thread(archive.open_file, self._store, run, name)

    async def export(self, run: str, ending: str) -> BinaryIO:
        return await asyncio.to_thread(archive.exported, self._store, run, ending)

    async def listing(self, limit: int, offset: int) -> RunList:
        found = await asyncio.to_thread(self._store.summaries, limit + 1, offset)
        return RunList(runs=list(map(self._as_it_stands, found[:limit])), more=len(found) > limit)

    async def events(self, run: str, after: Position) -> AsyncGenerator[list[Entry], None]:
        stored = await asyncio.to_thread(archive.count, self._store, run)
        if after.stored > stored:
            raise ConfigurationError(
                f"Run {run} has {stored} events, so there is none with the id {after}. "
                "Leave Last-Event-ID out to read from the start."
            )

        def feed_now() -> Feed | None:
            return self._flights[run].feed if run in self._flights else None

        return follow(self._store, run, after, feed_now)

    async def answer(self, run: str, answer: Answer) -> None:
        if run not in self._flights:
            status = (await self.state(run)).status
            raise Conflict(f"Run {run} is {status}, and asks nothing. Follow-ups go to /resume.")
        self._flights[run].answer(answer)

    async def cancel(self, run: str) -> RunState:
        """It returns once the run has stopped. One that has ended already stays as it is."""
        if flight := self._flights.get(run):
            flight.stop("Stopped on request.")
            await flight.landed.wait()
        state = await self.state(run)
        if state.status == "running" and run not in self._flights:
            raise Conflict(f"Run {run} belongs to another process. Stop it there.")
        return state

    async def delete(self, run: str) -> None:
        if (await self.state(run)).status in ("running", "waiting"):
            raise Conflict(f"Run {run} is still going. Cancel it first.")

        def delete() -> None:
            with RunStore() as store:  # Its own, since it may wait for other writers.
                store.delete([run])

        await asyncio.to_thread(delete)

    def interrupt(self, *, only_waiting: bool = False) -> None:
        for flight in self._flights.values():
            if flight.question or not only_waiting:
                flight.stop("The server was shut down.")

    def _as_it_stands(self, stored: RunSummary) -> RunSummary:
        flight = self._flights.get(stored.id)
        if flight is None or flight.verdict:
            return stored
        return dataclasses.replace(stored, status=flight.status)

    def _given(self, uploads: Sequence[Upload], folder: Path, ask: InputFunc) -> TaskOptions:
        return {"files": files.save(uploads, folder), "input_func": ask}

    async def _launch(
        self, run: str, stored: int, work: Work, place: ExitStack, made_for_it: Path
    ) -> None:
        """Wait for its first event. Raises what it fails with before that."""
        flight = self._flights[run] = Flight(
            run, self._store, stored, self._patience, self._metrics.watch
        )
        held, errors = place.pop_all(), list[BaseException]()

        async def fly() -> None:
            try:
                if error := await flight.fly(work):
                    errors.append(error)
                if flight.began.is_set():
                    status = flight.verdict.status if flight.verdict else "interrupted"
                    self._metrics.runs.labels(status).inc()
                else:
                    await scratch.remove(made_for_it)
            finally:
                del self._flights[run]
                held.close()
                flight.land()

        self._chores.add(fly())
        await flight.began.wait()
        if errors:
            raise errors[0]

    async def let_it_land(self, run: str) -> None:
        """Whoever has seen a verdict must not find the run still closing its sandbox."""
        if (flight := self._flights.get(run)) and flight.verdict:
            await flight.landed.wait()
