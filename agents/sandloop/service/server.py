"""The server's process: a socket, uvicorn on it, and what signals do."""

import asyncio
import os
import signal
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import uvicorn

from sandloop_executor.errors import ConfigurationError

from .api import make_app
from .config import ServiceConfig
from .core import Service

_THREADS = 32
"""Starting containers takes threads too, and must not keep readers of the store waiting."""
_LAST_WORDS = 1
"""Seconds for replies to go out once all work has ended."""
_KEEP_ALIVE = 75
"""Longer than clients keep an idle connection, so that none sends on one that is being closed."""


class Server(uvicorn.Server):
    """The first `stop` drains it, and a second cuts that short."""

    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            make_app(service),
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=_KEEP_ALIVE,
        )
        super().__init__(config)
        self._service, self._hurry = service, asyncio.Event()

    def stop(self) -> None:
        if self.should_exit:
            self._hurry.set()
        self.should_exit = True

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Whoever runs it decides what calls `stop`."""
        yield

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # It goes on listening meanwhile, so that clients can see their runs to the end.
        await self._service.drain(self._hurry)
        await self._service.close()
        hang_up = asyncio.get_running_loop().call_later(_LAST_WORDS, self._hang_up)
        await super().shutdown(sockets)
        hang_up.cancel()

    def _hang_up(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()


async def serve(
    config: ServiceConfig, host: str, port: int, on_ready: Callable[[int], None]
) -> None:
    """Serve until SIGTERM or SIGINT. `on_ready` gets the port.

    Raises:
        ConfigurationError, SandboxError, StoreError: it cannot start.
    """
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    with bound(host, port) as listener:
        async with Service.open(config) as service:
            server = Server(service)
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(server.stop))
            listener.listen()
            on_ready(listener.getsockname()[1])
            await server.serve([listener])


@contextmanager
def bound(host: str, port: int) -> Iterator[socket.socket]:
    """Not yet listening: a port that is taken shows at once, and a probe finds it closed."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # asyncio turns Nagle's algorithm off only where the protocol is named.
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        try:
            listener.bind((host, port))
        except (OSError, TypeError) as error:
            raise ConfigurationError(
                f"Cannot listen on {host} port {port}: {getattr(error, 'strerror', error)}. "
                "Choose another --host or --port."
            ) from None
        yield listener
