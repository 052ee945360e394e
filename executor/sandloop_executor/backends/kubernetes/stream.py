"""One `exec` connection, copied to and from a plain socket at the pace of the slower side.

Each WebSocket message begins with the number of the stream that it belongs to.
"""

import asyncio
import json
import socket
from collections.abc import Callable
from contextlib import suppress

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from ...guest import wire
from ...output import Excerpt
from ..sockets import keep_from_children

_STDIN, _STDOUT, _STDERR, _STATUS = range(4)
_ALIVE = bytes([_STDIN]) + wire.message("alive")

BEAT = 10.0
"""Seconds between signs of life. They also keep load balancers from closing an idle connection."""
LONGEST_SILENCE = 30.0


class Stream:
    """`written` gives how many bytes, in whole frames, have been put into the socket's far end."""

    def __init__(
        self, connection: ClientConnection, plain: socket.socket, written: Callable[[], int]
    ) -> None:
        self.stderr = Excerpt(1000)
        self.broken: str | None = None
        """Why the connection ended before its command did."""
        self._connection, self._plain, self._written = connection, plain, written
        self._sent = self._received = 0
        self._is_held_up = False
        self._socket = connection.transport.get_extra_info("socket")
        keep_from_children(self)
        self._loop = asyncio.get_running_loop()
        self._copying = asyncio.create_task(self._copy())

    def fileno(self) -> int:
        return int(self._socket.fileno())

    @property
    def has_ended(self) -> bool:
        return self._copying.done()

    async def answers(self, within: float) -> bool:
        """Whether the API server is still there."""
        received, was_held_up = self._received, self._is_held_up
        with suppress(TimeoutError, ConnectionClosed):
            async with asyncio.timeout(within):
                await (await self._connection.ping())
                return True
        # Its answer may be queued behind output that nobody here has taken yet.
        return was_held_up or self._received > received

    async def close(self) -> None:
        self._copying.cancel()
        await asyncio.wait([self._copying])
        self._connection.transport.abort()

    async def _copy(self) -> None:
        self._plain.setblocking(False)
        parts = (self._pass_out(), self._pass_in(), self._beat(), self._listen())
        tasks = list(map(asyncio.create_task, parts))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._connection.transport.abort()  # This closes the guest's stdin.
            self._plain.close()

    async def _pass_out(self) -> None:
        try:
            while True:
                message = await self._connection.recv(decode=False)
                self._received += 1
                if len(message) > 1 and not await self._take(message[0], message[1:]):
                    return
        except ConnectionClosed:
            self.broken = "it was closed from the cluster's side"

    async def _take(self, stream: int, data: bytes) -> bool:
        """False once the command has ended."""
        if stream == _STDOUT:
            self._is_held_up = True
            await self._loop.sock_sendall(self._plain, data)
            self._is_held_up = False
        elif stream == _STDERR:
            self.stderr.add(data)
        elif stream == _STATUS:
            status = json.loads(data)
            if status.get("status") != "Success" and status.get("reason") != "NonZeroExitCode":
                self.broken = str(status.get("message"))
        return stream != _STATUS

    async def _pass_in(self) -> None:
        while data := await self._loop.sock_recv(self._plain, wire.CHUNK):
            await self._send(bytes([_STDIN]) + data)
            self._sent += len(data)

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(BEAT)
            # Not before the guest's program, nor in the middle of a frame.
            if 0 < self._sent == self._written():
                await self._send(_ALIVE)

    async def _listen(self) -> None:
        while True:
            await asyncio.sleep(BEAT)
            # Asked twice, in case it was this process that stood still.
            if not await self.answers(LONGEST_SILENCE - BEAT) and not await self.answers(BEAT):
                self.broken = f"nothing came for {LONGEST_SILENCE:g} s"
                return

    async def _send(self, message: bytes) -> None:
        # What the guest said last may still be waiting, so the end is left to `_pass_out`.
        with suppress(ConnectionClosed):
            await self._connection.send(message)
