"""Talking to a sandbox's proxy byte by byte, with no sandbox in between."""

import asyncio
import os
from collections.abc import Iterable
from typing import Unpack

from sandloop_executor.network.index import Index
from sandloop_executor.network.proxy import Proxy
from sandloop_executor.network.refusal import Refusals
from sandloop_executor.options import SandboxOptions, Settings

PLATFORM = {"python": "3.9.18", "machine": "riscv64", "libc": "glibc 2.31"}
"""Not the host's, so that a test can tell whose platform a wheel was chosen for."""


class ProxyClient:
    def __init__(self, platform: dict[str, str] = PLATFORM, **options: Unpack[SandboxOptions]):
        self.refusals = Refusals()
        settings = Settings.of(options)
        self._proxy = Proxy(settings.allow, self.refusals.add, index=Index(settings, platform))

    async def a_send(self, *pieces: bytes) -> bytes:
        """Send these on one connection and end it. Returns all that comes back."""
        stream = _Stream(pieces)
        await self._proxy.serve(stream)
        return bytes(stream.written)

    def send(self, *pieces: bytes) -> bytes:
        return asyncio.run(self.a_send(*pieces))

    def get(self, url: str) -> tuple[int, bytes]:
        head, _, body = self.send(request("GET", url)).partition(b"\r\n\r\n")
        return int(head.split()[1]), body


def request(method: str, target: str, *headers: str) -> bytes:
    lines = [f"{method} {target} HTTP/1.1", "Host: unheeded.invalid", *headers, "", ""]
    return os.fsencode("\r\n".join(lines))


class _Stream:
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self.written = bytearray()

    async def read(self) -> bytes:
        return next(self._pieces, b"")

    async def write(self, data: bytes) -> None:
        self.written += data
