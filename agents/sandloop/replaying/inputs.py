"""Giving a replay the run's inputs, as they are now."""

import asyncio

from sandloop_executor.sandbox import AsyncSandbox
from sandloop_executor.workdir import checked_name

from ..events import CodeExecutionEvent
from ..recording import Recording
from ..task.inputs import InputsEvent, survey
from .result import InputState


async def bring_in(
    inputs: InputsEvent, recording: Recording, box: AsyncSandbox
) -> dict[str, InputState]:
    """Copy in those that still exist, and return those that are not as they were."""
    original = recording.work_dir
    assert original
    # What a named work directory held is taken file by file, since the results are there too.
    copied = {name: path for name, path in inputs.copied.items() if path != original / name}
    in_place = {it: original / it for it in inputs.digests if it.partition("/")[0] not in copied}
    earlier, _ = await asyncio.to_thread(survey, box.work_dir, ())
    for name, path in (copied | in_place).items():
        if path.exists():
            await box.put(name, path)
    for name in inputs.folders:
        (box.work_dir / checked_name(name)).mkdir(parents=True, exist_ok=True)

    besides = earlier.keys() - inputs.digests.keys()
    now, _ = await asyncio.to_thread(survey, box.work_dir, inputs.copied, besides)
    written = {name for it in recording.history.all(CodeExecutionEvent) for name in it.result.files}
    states: dict[str, InputState] = {}
    for name in sorted({*inputs.digests, *now}):
        if name not in now:
            states[name] = "gone"
        elif name not in inputs.digests:
            states[name] = "new"
        elif now[name] != inputs.digests[name]:
            states[name] = "overwritten" if name in in_place and name in written else "changed"
    return states
