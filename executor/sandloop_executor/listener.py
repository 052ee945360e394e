"""Passing a block's output to the caller's `on_output`, which may be slow, hang or raise."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from .bridge import call_back
from .options import MIB

OnOutput = Callable[[str], object]
OnBytes = Callable[[bytes, int], object]
"""Gets output as it was written, and its descriptor: 1 or 2."""

_MOST_UNTOLD = MIB

_calling: ContextVar[tuple["Listener", ...]] = ContextVar("calling", default=())


class Listener:
    """Makes one call at a time. What arrives during a call is joined up for the next."""

    def __init__(self, on_output: OnOutput | OnBytes | None, on_error: Callable[[], None]) -> None:
        self.error: Exception | None = None
        self._on_output, self._on_error = on_output, on_error
        self._untold: list[tuple[tuple[int, ...], list[Any]]] = []
        self._untold_size = 0
        self._telling: asyncio.Task[None] | None = None

    @property
    def is_the_caller(self) -> bool:
        """Whether the code that asks was called by `on_output`."""
        return self in _calling.get()

    async def tell(self, piece: str | bytes, *stream: int) -> None:
        """Waits only when `on_output` is far behind, which holds the block up in its turn."""
        if piece and self._on_output:
            if not self._untold or self._untold[-1][0] != stream:
                self._untold.append((stream, []))
            self._untold[-1][1].append(piece)
            self._untold_size += len(piece)
            if self._telling is None or self._telling.done():
                self._telling = asyncio.create_task(self._tell_all())
            if self._untold_size > _MOST_UNTOLD:
                await self.catch_up()

    async def catch_up(self) -> None:
        if self._telling and not self._telling.done():
            await asyncio.wait([self._telling])

    def hang_up(self) -> None:
        self._on_output = None
        if self._telling:
            self._telling.cancel()

    async def _tell_all(self) -> None:
        _calling.set((*_calling.get(), self))
        while self._untold and self._on_output:
            untold, self._untold, self._untold_size = self._untold, [], 0
            try:
                for stream, pieces in untold:
                    await call_back(self._on_output, pieces[0][:0].join(pieces), *stream)
            except Exception as error:
                self._on_output, self.error = None, error
                self._on_error()
