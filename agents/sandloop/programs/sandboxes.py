"""A sandbox that leaves nothing on the host, and filling it."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import chain

from sandloop_executor.cancellation import to_the_end
from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import SandboxOptions, format_size
from sandloop_executor.progress import OnProgress
from sandloop_executor.single_use import SingleUseSandbox

from .inputs import Inputs


@asynccontextmanager
async def single_use(
    options: SandboxOptions, on_progress: OnProgress, own_packages: bool = False
) -> AsyncIterator[SingleUseSandbox]:
    box = SingleUseSandbox(on_progress=on_progress, own_packages=own_packages, **options)

    async def remove() -> None:
        await box.close()
        if not box.settings.work_dir and box.work_dir.exists():
            await asyncio.to_thread(shutil.rmtree, box.work_dir, ignore_errors=True)

    try:
        await box.start()
        yield box
    finally:
        await to_the_end(remove())


async def send(box: SingleUseSandbox, *layers: Inputs | None) -> None:
    """A later layer takes the place of an earlier one. Raises ConfigurationError."""
    inputs = [it for it in layers if it]
    if (size := sum(it.size for it in inputs)) > box.settings.quota:
        raise ConfigurationError(
            f"There are {format_size(size)} to copy in, and the sandbox has room for "
            f"{format_size(box.settings.quota)}. Pass fewer files, or raise `memory`."
        )
    await box.send(chain.from_iterable(it.frames() for it in inputs))
