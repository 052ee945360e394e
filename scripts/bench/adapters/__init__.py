"""One shape for every contestant's sandbox. Each module here runs in that project's environment.

A worker's current directory is a temporary one, so adapters may use it as their work directory.
"""

import importlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

WORK_DIR = Path("work").absolute()


def read_from_work_dir(name: str) -> bytes:
    return (WORK_DIR / name).read_bytes()


@dataclass(frozen=True)
class Box:
    """A sandbox that has been started."""

    run: Callable[[str], str]
    """Runs code and returns what it printed."""
    close: Callable[[], object]
    read: Callable[[str], bytes] = read_from_work_dir
    container_id: str | None = None

    def discard(self) -> None:
        """Closes it, without the ten seconds that some peers wait for their container to stop."""
        if self.container_id:
            # Not at the top: a peer that is only imported has no Docker SDK.
            import docker

            with suppress(docker.errors.APIError), docker.from_env().api as engine:
                engine.kill(self.container_id)
        self.close()


OpenBox = Callable[[], Box]
Adapter = Callable[[str], AbstractContextManager[OpenBox]]
"""Given the image. What it does on entry, such as filling a pool, is not timed."""


def load_adapter(entry: str) -> Adapter:
    module, function = entry.split(":")
    return getattr(importlib.import_module(f"{__name__}.{module}"), function)
