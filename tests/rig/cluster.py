"""The cluster that `scripts/cluster` runs, from its administrator's side."""

import asyncio
import json
import socket
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from sandloop_executor.backends import engine
from sandloop_executor.backends.container import LABEL
from sandloop_executor.bridge import block_on

SCRIPT = Path(__file__).parents[2] / "scripts/cluster"
HOST_ADDRESS, NODE_ADDRESS = "198.18.0.1", "198.18.0.2"


def script(*arguments, stdin=None):
    done = subprocess.run([SCRIPT, *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def kubectl(*arguments, stdin=None):
    return script("kubectl", *arguments, stdin=stdin)


def create(manifest, *arguments):
    kubectl("create", "--validate=false", "--filename=-", *arguments, stdin=json.dumps(manifest))


def pods(*arguments):
    return json.loads(kubectl("get", "pods", "--output=json", *arguments))["items"]


def pods_of(owner):
    """Those that have not ended."""
    found = pods("--field-selector=status.phase!=Succeeded,status.phase!=Failed")
    name = f"{socket.gethostname()}:{owner}"
    return [pod for pod in found if pod["metadata"].get("annotations", {}).get(LABEL) == name]


@cache
def default_image():
    from sandloop_executor.images import ensure_image

    script("load", image := ensure_image(engine.connect(), "default"))
    return image


@cache
def small_image():
    """Python alone, which is far quicker to load."""
    from sandloop_executor.images.base import ensure_base
    from sandloop_executor.images.job import Job

    with Job("Making the base", lambda progress: None, None) as job:
        script("load", image := ensure_base(engine.connect(), job))
    return image


class Wire:
    """A port here that leads to `target`, and whose connections can be cut or made to hang."""

    def __init__(self, target, address="127.0.0.1"):
        self._target, self._writers, self._hung = target, set(), set()
        self._server = block_on(asyncio.start_server(self._serve, address, 0))
        self.authority = f"{address}:{self._server.sockets[0].getsockname()[1]}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.get_loop().call_soon_threadsafe(self._server.close)
        self.cut()

    def cut(self):
        for writer in list(self._writers):
            self._server.get_loop().call_soon_threadsafe(writer.transport.abort)

    def hang(self):
        self._hung |= self._writers

    async def _serve(self, from_client, to_client):
        from_target, to_target = await asyncio.open_connection(*self._target)
        self._writers |= {to_client, to_target}
        await asyncio.gather(self._copy(from_client, to_target), self._copy(from_target, to_client))

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                if writer not in self._hung:
                    writer.write(data)
                    await writer.drain()
        if writer not in self._hung:
            writer.close()
