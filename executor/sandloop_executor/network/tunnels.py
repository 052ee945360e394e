"""All of one sandbox's open connections."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..guest import wire
from ..guest.wire import ProtocolError
from ..options import Settings
from .connection import Connection

_MAX_NOTES = 10


@dataclass(slots=True)
class Refusals:
    hosts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Tunnels:
    def __init__(self, settings: Settings, send: Callable[[bytes], None]) -> None:
        self.platform: dict[str, Any] = {}
        """The guest's own word on which wheels it can run."""
        self._settings, self._send = settings, send
        self._open: dict[int, tuple[Connection, asyncio.Task[None]]] = {}
        self._refusals = Refusals()

    def receive(self, kind: int, channel: int, payload: bytes) -> None:
        if kind == wire.OPEN and channel not in self._open:
            if len(self._open) >= wire.MAX_CONNECTIONS:
                raise ProtocolError("more connections than the limit")
            connection = Connection(channel, self._send)
            self._open[channel] = connection, asyncio.create_task(self._serve(connection))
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
        tasks = [task for _, task in self._open.values()]
        self._open.clear()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _serve(self, connection: Connection) -> None:
        from .proxy import serve  # Most sandboxes never connect, and need not load HTTP.

        await serve(connection, self._settings, self.platform, self._note)
        connection.end()

    def _note(self, note: str, host: str | None) -> None:
        hosts, notes = self._refusals.hosts, self._refusals.notes
        if host and host not in hosts and len(hosts) < _MAX_NOTES:
            hosts.append(host)
        if note not in notes and len(notes) < _MAX_NOTES:
            notes.append(note)
