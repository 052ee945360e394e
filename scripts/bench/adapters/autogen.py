"""AutoGen's two Docker executors."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from autogen_core import CancellationToken
from autogen_core.code_executor import CodeBlock, CodeExecutor
from autogen_ext.code_executors.docker import DockerCommandLineCodeExecutor
from autogen_ext.code_executors.docker_jupyter import DockerJupyterCodeExecutor, DockerJupyterServer

from bench.adapters import WORK_DIR, Box, OpenBox

# AutoGen logs an error when it finds that a discarded container has already gone.
logging.disable(logging.ERROR)


@contextmanager
def docker(image: str) -> Iterator[OpenBox]:
    def open_box() -> Box:
        executor = DockerCommandLineCodeExecutor(image=image, work_dir=WORK_DIR)
        loop.run(executor.start())
        return Box(
            run=lambda code: loop.run(_execute(executor, code)),
            close=lambda: loop.run(executor.stop()),
            container_id=executor._container.id,
        )

    with asyncio.Runner() as loop:
        yield open_box


@contextmanager
def jupyter(image: str) -> Iterator[OpenBox]:
    def open_box() -> Box:
        server = DockerJupyterServer(custom_image_name=image, bind_dir=WORK_DIR)
        executor = DockerJupyterCodeExecutor(server)
        loop.run(executor.start())

        def close() -> None:
            loop.run(executor.stop())
            loop.run(server.stop())

        return Box(run=lambda code: loop.run(_execute(executor, code)), close=close)

    with asyncio.Runner() as loop:
        yield open_box


async def _execute(executor: CodeExecutor, code: str) -> str:
    result = await executor.execute_code_blocks([CodeBlock(code, "python")], CancellationToken())
    return result.output
