"""llm-sandbox's sessions, spared the environment set-up that the image makes needless."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from llm_sandbox import InteractiveSandboxSession, SandboxSession
from llm_sandbox.pool import PoolConfig, create_pool_manager

from bench.adapters import Box, OpenBox


@contextmanager
def session(image: str) -> Iterator[OpenBox]:
    yield lambda: _open(SandboxSession(**_options(image)))


@contextmanager
def interactive(image: str) -> Iterator[OpenBox]:
    yield lambda: _open(InteractiveSandboxSession(**_options(image)))


@contextmanager
def pooled(image: str) -> Iterator[OpenBox]:
    def open_box() -> Box:
        borrowed = SandboxSession(pool=pool)
        borrowed.open()
        return Box(run=lambda code: borrowed.run(code).stdout, close=borrowed.close)

    # Closing the pool is not timed, so there is no need to wait ten seconds for each container.
    options = _options(image, stop_signal="SIGKILL")
    config = PoolConfig(min_pool_size=2, max_pool_size=2)
    with closing(create_pool_manager(config=config, **options)) as pool:
        yield open_box


def _options(image: str, **container: str) -> dict[str, Any]:
    return {
        "image": image,
        "keep_template": True,
        "skip_environment_setup": True,
        # As in Python's own image. This image's command would start a gateway that is not needed.
        "runtime_configs": {"command": "python3", **container},
    }


def _open(session: Any) -> Box:
    session.open()
    return Box(
        run=lambda code: session.run(code).stdout,
        close=session.close,
        read=lambda name: session.container.exec_run(["cat", name], workdir="/sandbox").output,
        container_id=session.container.id,
    )
