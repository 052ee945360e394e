"""The sandbox's proxy on a loopback port, for what fetches untrusted addresses on the host."""

import asyncio
import base64
import secrets
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from ..options import MIB
from .allowlist import PUBLIC, AllowList
from .proxy import Proxy
from .refusal import NotAllowed, Refusal
from .upstream import Upstream

MOST_BYTES = 128 * MIB
"""What one connection may bring in."""

Allow = Iterable[str] | None
"""As for a sandbox. None is any public address."""


class Gate:
    """Serves while it is entered. Other users of the machine lack its password."""

    user = "sandloop"

    def __init__(self, allow: Allow) -> None:
        """Raises ConfigurationError for an entry of `allow` that cannot be used."""
        self.password = secrets.token_hex(16)
        self.refusals: deque[Refusal] = deque(maxlen=50)
        """The latest."""
        login = b"Basic " + base64.b64encode(f"{self.user}:{self.password}".encode())
        hosts = AllowList([PUBLIC] if allow is None else allow or ())
        self._proxy = Proxy(hosts, self.refusals.append, login=login)
        self._serving: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1")
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._server.close()
        for task in self._serving:
            task.cancel()
        await asyncio.gather(*self._serving, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._serving.add(task := asyncio.create_task(self._serve(_Client(reader, writer))))
        task.add_done_callback(self._serving.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _serve(self, client: "_Client") -> None:
        with suppress(OSError):
            await self._proxy.serve(client)


def in_words(refusal: Refusal) -> str:
    """For the caller, who has no command line here."""
    if isinstance(refusal, NotAllowed):
        return (
            f'Network access to {refusal.subject} was refused: "{refusal.entry}" is not in `allow`.'
        )
    return refusal.reason


class _Client(Upstream):
    _received = 0

    async def write(self, data: bytes) -> None:
        self._received += len(data)
        if self._received > MOST_BYTES:
            self.abort()  # A clean end could pass for the end of the file.
            raise ConnectionAbortedError
        await super().write(data)
