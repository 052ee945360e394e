"""The package index that the sandbox's pip is pointed at.

The resolver runs inside. The host only lists one project's versions or fetches one wheel, by a
validated name and with no dependencies, so nothing that a package holds is ever built or run here.
"""

import io
import os
import re
from collections.abc import Mapping
from functools import cached_property
from typing import BinaryIO
from urllib.parse import unquote

import h11

from ..options import Settings
from .connection import PIECE
from .http import Peer
from .pip import HostPip
from .refusal import Refusal
from .wheels import Wheels

_PATH = re.compile(
    r"/simple/(?P<project>[a-z0-9](?:[a-z0-9-]{0,98}[a-z0-9])?)/"
    r"(?:[a-z0-9_]+-(?P<version>[^-/]+)-py3-none-any\.whl)?"
)


class Index:
    def __init__(self, settings: Settings, platform: Mapping[str, object]) -> None:
        self._settings, self._platform = settings, platform

    async def serve(self, client: Peer, path: str) -> None:
        """Raises Refusal."""
        if not self._settings.install:
            raise Refusal(
                403, "Packages cannot be installed. To allow it, pass --install (install=True)."
            )
        if not (asked := _PATH.fullmatch(unquote(path))):
            await client.send_error(404, "Not Found")
        elif asked["version"]:
            with await self._wheels.open(asked["project"], asked["version"]) as wheel:
                await _send(client, "application/zip", wheel)
        else:
            page = _page(asked["project"], await self._wheels.versions(asked["project"]))
            await _send(client, "text/html", io.BytesIO(page.encode()))

    @cached_property
    def _wheels(self) -> Wheels:
        # A wheel that is larger than /tmp could not be installed anyway.
        _, largest, _ = self._settings.disk_sizes
        return Wheels(HostPip(self._platform), largest, in_all=self._settings.memory)


def _page(project: str, versions: list[str]) -> str:
    """Each version is offered as a wheel for any platform; the host's pip picks the real one."""
    names = (f"{project.replace('-', '_')}-{version}-py3-none-any.whl" for version in versions)
    return "<!DOCTYPE html>" + "".join(f'<a href="{name}">{name}</a>' for name in names)


async def _send(client: Peer, kind: str, body: BinaryIO) -> None:
    size = body.seek(0, os.SEEK_END)
    body.seek(0)
    headers = [("Content-Type", kind), ("Content-Length", str(size)), ("Connection", "close")]
    await client.send(h11.Response(status_code=200, reason="OK", headers=headers))
    while data := body.read(PIECE):
        await client.send(h11.Data(data))
