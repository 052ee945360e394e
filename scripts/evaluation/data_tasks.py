"""The data tasks as problems, with their inputs on disk."""

from collections.abc import Collection
from pathlib import Path

from evaluation import tasks
from evaluation.terms import EvaluationError, Problem
from sandloop import AsyncSandbox

_SAVE_INPUTS = """
from pathlib import Path
from tasks import TASKS

for name in {names!r}:
    TASKS[name].save_inputs(Path(name))
"""


async def save_inputs(names: Collection[str], box: AsyncSandbox) -> None:
    """Gives each task a folder in the work directory.

    This takes a sandbox because the libraries for workbooks and Parquet are only in the image.
    """
    await box.put("tasks", Path(tasks.__file__).parent)
    result = await box.run(_SAVE_INPUTS.format(names=list(names)))
    if result.status != "ok":
        raise EvaluationError(f"The inputs could not be made:\n{result.output}")


async def problems(names: Collection[str], folder: Path) -> list[Problem]:
    async with AsyncSandbox(backend="docker", work_dir=folder) as box:
        await save_inputs(names, box)
    return [
        _problem(task, split, folder / task.name)
        for split, members in tasks.SPLITS.items()
        for task in members
        if task.name in names
    ]


def _problem(task: tasks.Task, split: str, folder: Path) -> Problem:
    async def judge(work_dir: Path) -> str | None:
        return task.fault(work_dir)

    return Problem(task.name, split, task.wording, sorted(folder.iterdir()), task.output, judge)
