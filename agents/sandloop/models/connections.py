"""A connection for each event loop, so that a client works on any and needs no closing."""

import asyncio
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .connection import Connection


class Connections:
    """Each ends with its loop, with `close`, or with this object. Takes `Connection`'s options."""

    def __init__(self, **options: Any) -> None:
        self._options = options
        self._of_loop: dict[asyncio.AbstractEventLoop, _Slot] = {}

    def __deepcopy__(self, memo: object) -> "Connections":
        return Connections(**self._options)

    def prepare(self) -> "_Slot":
        """Start loading the SDK, without waiting for it."""
        loop = asyncio.get_running_loop()
        if loop not in self._of_loop:
            for other in list(self._of_loop):
                if other.is_closed():
                    self._of_loop.pop(other, None)
            self._of_loop[loop] = _Slot(loop.run_in_executor(None, _connect, self._options))
        return self._of_loop[loop]

    async def get(self) -> "Connection":
        slot = self.prepare()
        if slot.keeper is None:
            connection = await asyncio.shield(slot.loading)
            if slot.keeper is None:
                slot.keeper = _kept_open(connection)
                await anext(slot.keeper)
        return slot.loading.result()

    async def close(self) -> None:
        """One that was never used has no sockets. Those of other loops close there, as dropped."""
        slots, self._of_loop = self._of_loop, {}
        if (slot := slots.get(asyncio.get_running_loop())) and slot.keeper:
            await slot.keeper.aclose()


class _Slot:
    def __init__(self, loading: "asyncio.Future[Connection]") -> None:
        self.loading = loading
        self.keeper: AsyncGenerator[None, None] | None = None


def _connect(options: dict[str, Any]) -> "Connection":
    from .connection import Connection

    return Connection(**options)


async def _kept_open(connection: "Connection") -> AsyncGenerator[None, None]:
    """A loop finishes its async generators, both those that are dropped and at its own end."""
    try:
        yield
    finally:
        await connection.close()
