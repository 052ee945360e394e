"""smolagents' Docker executor, which is always a kernel."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from smolagents import AgentLogger, DockerExecutor, LogLevel

from bench.adapters import Box, OpenBox


@contextmanager
def docker(image: str) -> Iterator[OpenBox]:
    def open_box() -> Box:
        executor = DockerExecutor(
            additional_imports=[],
            logger=AgentLogger(LogLevel.OFF),
            port=_free_port(),
            image_name=image,
            build_new_image=False,
        )
        return Box(
            run=lambda code: executor(code).logs,
            close=executor.cleanup,
            container_id=executor.container.id,
        )

    yield open_box


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
