"""Sandloop, with its defaults."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import sandloop
from bench.adapters import WORK_DIR, Box, OpenBox


@contextmanager
def docker(image: str) -> Iterator[OpenBox]:
    yield lambda: _enter(sandloop.Sandbox(backend="docker", image=image, work_dir=WORK_DIR))


@contextmanager
def native(image: str) -> Iterator[OpenBox]:
    yield lambda: _enter(sandloop.Sandbox(backend="native"))


@contextmanager
def kernel(image: str) -> Iterator[OpenBox]:
    yield lambda: _enter(sandloop.Sandbox(backend="docker", image=image, kernel=True))


@contextmanager
def pooled(image: str) -> Iterator[OpenBox]:
    with sandloop.SandboxPool(size=2, backend="docker", image=image) as pool:
        yield lambda: _enter(pool.sandbox())


def _enter(sandbox: AbstractContextManager[sandloop.Sandbox]) -> Box:
    stack = ExitStack()
    box = stack.enter_context(sandbox)
    return Box(run=lambda code: box.run(code).output, close=stack.close, read=box.get)
