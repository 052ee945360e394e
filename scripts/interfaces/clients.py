"""The command and the service, used as a script would use them. A failure ends the benchmark."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2

SANDLOOP = Path(sys.executable).with_name("sandloop")


def require(condition: object, detail: object) -> None:
    if not condition:
        sys.exit(f"The work was not done: {detail}")


def command(*arguments: str) -> str:
    ran = subprocess.run([SANDLOOP, *arguments], capture_output=True, text=True)
    require(ran.returncode == 0, ran.stderr[-2000:] or ran.stdout[-2000:])
    return ran.stdout


@contextmanager
def serving() -> Iterator[httpx2.Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex(32)
    with (
        subprocess.Popen(
            [SANDLOOP, "serve", "--port", str(port)],
            env=os.environ | {"SANDLOOP_TOKEN": token},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as server,
        httpx2.Client(
            base_url=f"http://127.0.0.1:{port}/v1/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=600,
            event_hooks={"response": [lambda it: require(it.is_success, it)]},
        ) as http,
    ):
        try:
            while True:
                require(server.poll() is None, "the server did not start")
                with suppress(httpx2.ConnectError):
                    http.get("server")
                    break
                time.sleep(0.1)
            yield http
        finally:
            server.terminate()


def run_over(http: httpx2.Client, files: list[str], **fields: Any) -> None:
    uploads = [("files", (name, Path(name).read_bytes())) for name in files]
    body: Any = {"data": fields, "files": uploads} if files else {"json": fields}
    run = http.post("runs", **body).json()["id"]
    http.get(f"runs/{run}/events")
    require((ended := http.get(f"runs/{run}").json())["status"] == "verified", ended)
