"""Following a batch from a terminal or a log."""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import cast

import typer

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.progress import OnProgress, Progress, log_progress

from .. import ci
from ..batches import BatchResult, JobResult, summary
from ..batches.batching import Batch
from ..batches.options import BatchOptions
from ..text import inert
from . import exits
from .flags import Options
from .stopping import run_until_stopped
from .streams import ProgramOutput

_FAILURES_SHOWN = 50
_SECONDS_BETWEEN_LINES = 10


def run_batch(source: str, options: Options, *, as_json: bool) -> int:
    """Returns the exit code. All but the last line goes to stderr."""
    ci.check_options(options)
    options["results"] = options["results"] or _results_beside(source)
    with ExitStack() as stack:
        display = _Display(stack)

        async def on_result(job: JobResult) -> None:
            display.show(job, batch.result)

        async def run() -> BatchResult:
            async with ProgramOutput() as output:
                return await batch.run(output.write_aside)

        callbacks = {"on_result": on_result, "on_progress": display.on_progress}
        batch = Batch(source, cast(BatchOptions, options | callbacks))
        result = run_until_stopped(run())
    for note in result.notes:
        _say(note)
    _add_to_step_summary(result, Path(source).stem, options["summary"])
    typer.echo(json.dumps(_facts(result)) if as_json else inert(_conclusion(result)))
    if "broken" in result.statuses:
        return exits.BROKEN
    return exits.FAILED if result.failed else exits.SUCCEEDED


class _Display:
    """A bar on a terminal; elsewhere, a line now and then."""

    def __init__(self, stack: ExitStack) -> None:
        self._line: Callable[[str], None] = _say
        self.on_progress: OnProgress = log_progress
        self._has_bar = sys.stderr.isatty()
        self._last_line = time.monotonic()
        self._failures = 0
        if self._has_bar:
            from .terminal import Terminal

            terminal = stack.enter_context(Terminal(stderr=True))
            self._line, self.on_progress = terminal.line, terminal.show_progress

    def show(self, job: JobResult, batch: BatchResult) -> None:
        self._failures += not job.passed
        if not job.passed and self._failures <= _FAILURES_SHOWN:
            name = " ".join(str(job.id).split())
            self._line(f"✗ {name}: {job.status.replace('_', ' ')}: {job.why}")
        done = batch.passed + batch.failed
        counts = f"{done:,} of {batch.total:,} done, {batch.failed:,} failed"
        if self._has_bar:
            self.on_progress(Progress("Jobs", counts, done / batch.total))
        elif time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self._line(counts)


def _say(text: str) -> None:
    print(inert(text), file=sys.stderr)


def _results_beside(source: str) -> Path:
    if source == "-" or Path(source).is_fifo():
        raise ConfigurationError("Jobs that come through a pipe need a --results file. Name one.")
    if not os.path.isfile(source):
        raise ConfigurationError(f"There is no file {source}. Check its path.")
    return Path(source).with_suffix(".results.jsonl")


def _add_to_step_summary(result: BatchResult, name: str, written_to: Path | None) -> None:
    if (page := os.environ.get("GITHUB_STEP_SUMMARY")) and written_to != Path(page):
        with suppress(OSError), open(page, "a", encoding="utf-8") as file:
            file.writelines(["\n", *summary.report(result, name)])


def _facts(result: BatchResult) -> dict[str, object]:
    names = ("total", "passed", "failed", "skipped", "statuses", "duration", "notes")
    return {name: getattr(result, name) for name in names} | {"results": str(result.results)}


def _conclusion(result: BatchResult) -> str:
    earlier = f" {result.skipped:,} had been run before." if result.skipped else ""
    return f"{result} in {result.duration:.1f} s.{earlier} Results: {result.results}"
