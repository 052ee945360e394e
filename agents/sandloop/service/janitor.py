"""A small process that outlives a killed server, to remove the containers that it never started.

A running container ends with its owner. One that is only created does not, and a busy server
always has some.
"""

import math
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_PAUSES = (0, 1, 2, 4, 8)
"""The engine finishes the requests that it has, so a container can appear after the death."""


@contextmanager
def janitor() -> Iterator[None]:
    """Have one stand by. It acts only if this process ends inside the `with`."""
    command = [sys.executable, "-P", "-m", __name__, f"{socket.gethostname()}:{os.getpid()}"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as process:
        try:
            yield
        finally:
            process.kill()


def _stand_by(owner: str) -> None:
    sys.stdin.read()
    from sandloop_executor.backends import docker, engine
    from sandloop_executor.backends.container import LABEL

    for pause in _PAUSES:
        time.sleep(pause)
        docker.sweep(engine.connect().api, f"{LABEL}={owner}", older_than=-math.inf)


if __name__ == "__main__":
    _stand_by(sys.argv[1])
