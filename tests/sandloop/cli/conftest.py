import os
import socket
import subprocess
import sys

import pytest


@pytest.fixture
def sandloop(tmp_path):
    """Runs the command as a user would, in a process of its own."""

    def sandloop(*arguments, env=None):
        return subprocess.run(
            [sys.executable, "-m", "sandloop", *map(str, arguments)],
            env=os.environ | (env or {}),
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    return sandloop


@pytest.fixture
def dead_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
