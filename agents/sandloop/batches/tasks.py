"""Jobs that are tasks for a model. Each is a stored run, as `solve` makes."""

import asyncio
import json
import shutil
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from sandloop_executor.progress import OnProgress

from ..events import Event, ProgressEvent
from ..programs import Inputs, Results, Stage
from ..task.options import Setup, TaskOptions, keep_keys_out
from ..task.solving import begin
from .attempts import Outcome
from .jobs import Job


class Tasks:
    def __init__(self, options: Mapping[str, Any], stage: Stage, on_progress: OnProgress) -> None:
        """`options` are the model's and the limits. Raises ConfigurationError."""
        self._options, self._stage, self._on_progress = options, stage, on_progress
        model = Setup.of(cast(TaskOptions, {**stage.options, **options})).model
        name = getattr(model, "model", type(model).__name__)
        given = {key: str(value) for key, value in options.items() if key != "model"}
        self.circumstances = json.dumps([str(name), given], sort_keys=True)

    async def run(self, job: Job, inputs: Inputs | None, results: Results) -> Outcome:
        stage, began = self._stage, time.perf_counter()
        layers = [it for it in (stage.inputs, inputs) if it]
        keep_keys_out(
            cast(TaskOptions, self._options), (path for it in layers for path in it.named)
        )
        with tempfile.TemporaryDirectory() as folder:
            files = await asyncio.to_thread(_lay_out, layers, Path(folder))
            own = {"files": files, "expect": job.expect, "check": job.check}
            options = {**stage.options, **job.options(stage.settings), **self._options, **own}
            result = await begin(job.task or "", cast(TaskOptions, options), self._emit)
        if result.work_dir:
            await asyncio.to_thread(results.hand_over, result.work_dir, result.files)
        return {
            "status": result.status,
            "duration": round(time.perf_counter() - began, 4),
            "stdout": result.answer,
            "notes": [result.reason, *(inputs.notes if inputs else ())],
            "files": results.among(result.files),
            "run": result.id,
            "usage": result.usage.model_dump(mode="json"),
        }

    def _emit(self, event: Event) -> None:
        if isinstance(event, ProgressEvent):
            self._on_progress(event.progress)


def _lay_out(layers: list[Inputs], folder: Path) -> list[Path]:
    """A task takes paths. So that it finds what a code job would, they are of a copy."""
    for inputs in layers:
        for name in sorted(inputs.folders):
            (folder / name).mkdir(exist_ok=True)
        for name, source in inputs.files.items():
            shutil.copy(source, folder / name)
            (folder / name).chmod((folder / name).stat().st_mode & 0o777 | 0o200)
        for name, text in inputs.texts.items():
            (folder / name).write_bytes(text)
    return sorted(folder.iterdir())
