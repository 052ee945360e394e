"""Where a server keeps the files of its sandboxes, for no longer than it lives."""

import asyncio
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..store import RunStore


@contextmanager
def scratch_folder(store: RunStore) -> Iterator[Path]:
    """A private folder. Those that killed servers left are removed first."""
    root, name = store.path.with_name("service").resolve(), f"service-{new_id()}"
    with store.holding(name):
        with store.explained():
            root.mkdir(0o700, exist_ok=True)
            for folder in root.iterdir():
                if not store.is_held(folder.name):
                    shutil.rmtree(folder, ignore_errors=True)
            (root / name).mkdir()
        try:
            yield root / name
        finally:
            shutil.rmtree(root / name, ignore_errors=True)


def new_id() -> str:
    return secrets.token_hex(6)


async def remove(folder: Path) -> None:
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
