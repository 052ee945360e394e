"""A run's events, for any number of readers who each go at their own pace.

Nothing is queued for a reader. It has a position, and takes what follows from the store and from
one bounded buffer of pieces, so one that stalls holds a page and delays nobody.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import NamedTuple, Self

from ..store import RunStore

_BUFFER = 4 * 1024 * 1024
_PAGE = 200
_QUIET = 15
_POLL = 0.5
_FOR_RESUMING = "CheckpointEvent"
"""A team's state, which is stored and never emitted."""


class Position(NamedTuple):
    """An event's id: `7` is a run's seventh stored event, and `7.2` the second piece after that."""

    stored: int = 0
    piece: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*map(int, text.split("."))) if text else cls()

    def __str__(self) -> str:
        return f"{self.stored}.{self.piece}" if self.piece else str(self.stored)


class Entry(NamedTuple):
    id: Position
    type: str
    json: str


class Feed:
    """How far a run that is going on has come, and its latest pieces.

    A piece is an event that is not stored, since a later one has the whole of it.
    """

    def __init__(self, stored: int) -> None:
        self.stored = stored
        self.is_closed = False
        self._pieces: dict[int, list[Entry]] = {}
        self._size = 0
        self._change = asyncio.Event()

    def advance(self, stored: int) -> None:
        self.stored = max(self.stored, stored)
        self._announce()

    def add(self, kind: str, json: str) -> None:
        pieces = self._pieces.setdefault(self.stored, [])
        while self._size > _BUFFER and (oldest := next(iter(self._pieces))) != self.stored:
            self._size -= sum(len(entry.json) for entry in self._pieces.pop(oldest))
        if self._size <= _BUFFER:
            pieces.append(Entry(Position(self.stored, len(pieces) + 1), kind, json))
            self._size += len(json)
            self._announce()

    def close(self) -> None:
        self.is_closed = True
        self._announce()

    def pieces_after(self, at: Position) -> list[Entry]:
        return self._pieces.get(at.stored, [])[at.piece : at.piece + _PAGE]

    def stored_after(self, at: Position) -> int:
        """How many stored events follow before the next piece."""
        return next((it for it in self._pieces if it > at.stored), self.stored) - at.stored

    async def changes(self) -> bool:
        """Wait for news. False if there has been none for a while."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_QUIET):
                return await self._change.wait()
        return False

    def _announce(self) -> None:
        self._change.set()
        self._change = asyncio.Event()


async def follow(
    store: RunStore, run: str, at: Position, feed_now: Callable[[], Feed | None]
) -> AsyncGenerator[list[Entry], None]:
    """What follows `at`, page by page, until the run is no longer going.

    An empty page is a sign of life. `feed_now` gives the run's feed while this server has it.
    """

    async def stored(most: int) -> list[Entry]:
        rows = await asyncio.to_thread(store.page, run, at.stored, min(most, _PAGE))
        return [Entry(Position(n), *row) for n, row in enumerate(rows, at.stored + 1)]

    feed: Feed | None = None
    while True:
        if feed := feed or feed_now():
            page = feed.pieces_after(at)
            if not page and (waiting := feed.stored_after(at)) > 0:
                page = await stored(waiting)
            if not page and feed.is_closed:
                feed = None
                continue
            if not page and await feed.changes():
                continue
        else:
            # Another process may have it. Asking that first leaves no event between the two.
            is_going = await asyncio.to_thread(store.is_held, run)
            page = await stored(_PAGE)
            if feed_now():
                continue
            if not page and not is_going:
                return
            if not page:
                await asyncio.sleep(_POLL)
        at = page[-1].id if page else at
        yield [entry for entry in page if entry.type != _FOR_RESUMING]
