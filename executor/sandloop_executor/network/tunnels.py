"""All of one sandbox's open connections."""

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING

from ..backends import Link
from ..guest import wire
from ..guest.wire import ProtocolError
from ..options import Settings
from .connection import Connection
from .refusal import Refusals

if TYPE_CHECKING:
    from .proxy import Proxy


class Tunnels:
    def __init__(self, settings: Settings, link: Link) -> None:
        self.platform: dict[str, object] = {}
        """The guest's own word on which wheels it can run."""
        self._settings, self._link = settings, link
        self._open: dict[int, tuple[Connection, asyncio.Task[None]]] = {}
        self._serving: set[asyncio.Task[None]] = set()
        """Also the tasks of closed connections, until they have cleaned up."""
        self._refusals = Refusals()

    def receive(self, kind: int, channel: int, payload: bytes) -> None:
        """Raises ProtocolError if the guest breaks the rules."""
        if kind == wire.OPEN and channel not in self._open:
            self._accept(channel)
        elif kind in (wire.OPEN, wire.MESSAGE) or channel not in self._open:
            raise ProtocolError("a frame for no open connection")
        elif kind == wire.CLOSE:
            self._open.pop(channel)[1].cancel()
        else:
            self._open[channel][0].receive(kind, payload)

    def take_refusals(self) -> Refusals:
        """Those since the last call."""
        refusals, self._refusals = self._refusals, Refusals()
        return refusals

    async def close(self) -> None:
        while self._open:
            self._open.popitem()[1][1].cancel()
        await asyncio.gather(*self._serving, return_exceptions=True)

    def _accept(self, channel: int) -> None:
        if len(self._open) >= wire.MAX_CONNECTIONS:
            raise ProtocolError("more connections than the limit")
        connection = Connection(channel, self._link)
        task = asyncio.create_task(self._serve(connection))
        self._open[channel] = connection, task
        self._serving.add(task)
        task.add_done_callback(self._serving.discard)

    async def _serve(self, connection: Connection) -> None:
        try:
            await self._proxy.serve(connection)
        finally:
            connection.end()

    @cached_property
    def _proxy(self) -> "Proxy":
        # Most sandboxes never connect, and need not load HTTP.
        from .index import Index
        from .proxy import Proxy

        index = Index(self._settings, self.platform)
        return Proxy(self._settings.allow, lambda refusal: self._refusals.add(refusal), index=index)
