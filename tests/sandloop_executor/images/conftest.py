import socket
from contextlib import closing

import docker
import pytest


@pytest.fixture(scope="module")
def client(require):
    require("docker")
    with closing(docker.from_env()) as client:
        yield client


@pytest.fixture
def dead_registry():
    """An address that is ours and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"
