"""Real servers on loopback, in this process or in their own, and a client for them."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import contextmanager
from typing import NamedTuple

import httpx2

from sandloop.service.config import Capacity, ServiceConfig
from sandloop.service.core import Service
from sandloop.service.server import Server, bound
from tests.rig.model_server import ModelServer, Response

TOKEN = "a-token-for-tests"
SMALL = {"backend": "native", "memory": "500m"}  # Too little for a warm interpreter to be started.


def fenced(code):
    return f"```python\n{code}\n```"


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


def refusal(response):
    """Its status, code and message."""
    assert response.json().keys() == {"error"}
    error = response.json()["error"]
    return response.status_code, error["code"], error["message"]


class Model(ModelServer):
    """A model server whose replies each test gives anew."""

    def __init__(self, **options):
        super().__init__([self._next], **options)
        self.will()

    def will(self, *replies):
        self._script = deque(replies)

    def _next(self, request):
        return self._script.popleft() if self._script else Response.error(400, "Out of replies.")


class Sent(NamedTuple):
    id: str
    type: str
    data: dict


class Client(httpx2.Client):
    def __init__(self, port):
        self.port = port
        headers = {"Authorization": f"Bearer {TOKEN}"}
        url = f"http://127.0.0.1:{port}"
        super().__init__(base_url=url, headers=headers, timeout=60, trust_env=False)

    def ok(self, method, path, body=None, **options):
        response = self.request(method, f"/v1/{path}", json=body, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def start(self, task="Do it.", **fields):
        return self.ok("POST", "runs", {"task": task, **fields})["id"]

    def events(self, run, after=""):
        with self.stream("GET", f"/v1/runs/{run}/events", headers={"Last-Event-ID": after}) as sent:
            assert sent.status_code == 200
            rest = b""
            for chunk in sent.iter_bytes():  # A line can be longer than `iter_lines` allows.
                *frames, rest = (rest + chunk).split(b"\n\n")
                for frame in filter(b":".__ne__, frames):
                    fields = dict(line.split(": ", 1) for line in frame.decode().split("\n"))
                    yield Sent(fields["id"], fields["event"], json.loads(fields["data"]))

    def wait_for(self, run, kind, after=""):
        return next(event for event in self.events(run, after) if event.type == kind)

    def ended(self, run):
        deque(self.events(run), 0)
        return self.ok("GET", f"runs/{run}")

    def metric(self, name):
        lines = (line.rpartition(" ") for line in self.get("/metrics").text.splitlines())
        return next((float(value) for key, _, value in lines if key == name), 0)

    def used(self, quota):
        return self.metric(f'sandloop_places_used{{quota="{quota}"}}')

    def half_sent(self, method, path, *, token=TOKEN, length=0, body=b""):
        """A socket on which a request has been begun, and from which nothing has been read."""
        connection = socket.socket()
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.settimeout(60)
        connection.connect(("127.0.0.1", self.port))
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Length: {length or len(body)}\r\n\r\n"
        )
        connection.sendall(head.encode() + body)
        return connection


@contextmanager
def served(options=SMALL, *, allowed_hosts=(), port=0, **capacity):
    """A client of a server that runs in a thread."""
    config = ServiceConfig(TOKEN, allowed_hosts, Capacity(**{"pool": 1, **capacity}), options)
    ready = Future()

    async def serve():
        with bound("127.0.0.1", port) as listener:
            async with Service.open(config) as service:
                server = Server(service)
                listener.listen()
                ready.set_result((server, asyncio.get_running_loop(), listener.getsockname()[1]))
                await server.serve([listener])

    def main():
        try:
            asyncio.run(serve())
        except BaseException as error:
            ready.set_exception(error)

    thread = threading.Thread(target=main, daemon=True)
    thread.start()
    server, loop, found_port = ready.result()
    try:
        with Client(found_port) as client:
            yield client
    finally:
        for _ in range(2):
            loop.call_soon_threadsafe(server.stop)
        thread.join()


@contextmanager
def server_process(*flags):
    """`sandloop serve`, and a client of it."""
    command = [sys.executable, "-m", "sandloop", "serve", "--port", "0", "--memory", "500m"]
    with subprocess.Popen(
        [*command, *map(str, flags)],
        env=os.environ | {"SANDLOOP_TOKEN": f"{TOKEN}\n"},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            port = process.stdout.readline().strip().removesuffix("/v1").rpartition(":")[2]
            with Client(int(port)) as client:
                yield process, client
        finally:
            process.kill()
