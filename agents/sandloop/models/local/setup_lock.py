"""Taking turns at set-up that several processes may start at once."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from sandloop_executor.progress import OnProgress, Progress

from ..protocol import ModelError


@asynccontextmanager
async def setting_up(folder: Path, job: str, on_progress: OnProgress) -> AsyncIterator[None]:
    """Hold the right to create `folder`, and report `job` as done if the block succeeds."""
    from filelock import AsyncFileLock, Timeout  # Slow to import, and only a first run needs it.

    lock = AsyncFileLock(f"{folder}.lock", run_in_executor=False)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            await lock.acquire(blocking=False)
        except Timeout:
            on_progress(Progress(job, "waiting for another process that is doing the same"))
            await lock.acquire()
        try:
            yield
        finally:
            await lock.release()
    except OSError as error:
        raise ModelError(
            f"{job} failed ({error}). Make room in {folder.parent}, "
            "or set SANDLOOP_HOME to a folder that can be written."
        ) from error
    on_progress(Progress(job, fraction=1, done=True))
