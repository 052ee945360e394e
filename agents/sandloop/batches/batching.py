"""`batch`: check every job, run those that are not done yet, and write the reports."""

import asyncio
import dataclasses
import json
import sys
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

from sandloop_executor.bridge import block_on, call_back, in_daemon_thread
from sandloop_executor.cancellation import to_the_end
from sandloop_executor.errors import ConfigurationError, SandloopError
from sandloop_executor.listener import OnBytes
from sandloop_executor.options import SandboxOptions, count, unknown
from sandloop_executor.progress import log_progress

from ..programs import Inputs, Setup, Stage
from ..programs.paths import replacing
from . import attempts, junit, summary
from .job_list import JobList, Source, path_of
from .jobs import Job
from .ledger import Ledger, lock_file_of, locked
from .options import BatchOptions, default_jobs, out_folder, report_file, seal_for
from .result import FAILING, UNDECIDED, BatchResult, JobResult

if TYPE_CHECKING:
    from .tasks import Tasks

_MAX_OUTPUT = "64k"
_MOST_BROKEN_IN_A_ROW = 10


def batch(source: Source, **options: Unpack[BatchOptions]) -> BatchResult:
    """Run jobs in parallel, each in a sandbox of its own. A job that fails is a result.

    `source` is a JSON Lines file, or the jobs themselves as mappings. With `results`, a second
    call runs only the jobs that are new, changed or unfinished.

    Raises:
        ConfigurationError: a job or an option cannot be used, or the setup fails. No job has run.
        SandloopError: no sandbox starts, or job after job cannot be run. The results so far stay.
    """
    return block_on(a_batch(source, **options))


async def a_batch(source: Source, **options: Unpack[BatchOptions]) -> BatchResult:
    return await Batch(source, options).run()


class Batch:
    result: BatchResult
    """Up to date from the first `on_result` on."""

    def __init__(self, source: Source, options: BatchOptions) -> None:
        given: dict[str, Any] = {name: it for name, it in options.items() if it is not None}
        for name in given.keys() - BatchOptions.__annotations__.keys():
            raise ConfigurationError(unknown("option", name, BatchOptions.__annotations__))
        if given.pop("work_dir", None) or given.pop("kernel", None):
            raise ConfigurationError("Jobs share no `work_dir` or `kernel`. Results go to `out`.")
        names = given.keys() & SandboxOptions.__annotations__.keys()
        sandbox = {"max_output": _MAX_OUTPUT} | {name: given.pop(name) for name in names}
        self._source, self._sandbox = source, cast(SandboxOptions, sandbox)
        self._setup = Setup.take_from(given)
        self._results, self._junit, self._summary = (
            report_file(given.pop(name, None)) for name in ("results", "junit", "summary")
        )
        self._out = out_folder(given.pop("out", None))
        files = given.pop("files", ())
        self._files = [files] if isinstance(files, str | Path) else list(files)
        self._at_once = count("jobs", given.pop("jobs"), least=1) if "jobs" in given else None
        self._redo = UNDECIDED + FAILING * bool(given.pop("retry_failed", False))
        self._on_result = given.pop("on_result", None)
        self._on_progress = given.pop("on_progress", log_progress)
        self._for_tasks = given
        self._broken_in_a_row = 0

    async def run(self, on_setup_output: OnBytes | None = None) -> BatchResult:
        began = time.perf_counter()
        async with AsyncExitStack() as stack:
            own = self._own_files()
            inputs = await in_daemon_thread(lambda: Inputs.of(self._files, own))
            self._stage = stage = Stage(inputs, self._sandbox, self._on_progress)
            await stack.enter_async_context(stage)
            self._jobs = jobs = JobList(self._source, stage, own)
            stack.callback(jobs.close)
            # A pipe may never end, and a caller's generator may be tied to the caller's thread.
            in_thread = in_daemon_thread if jobs.is_text else call_back
            await in_thread(lambda: jobs.load(self._circumstances))
            if self._out and sys.platform != "linux":
                attempts.check_folders_differ(jobs.digests)
            if self._results:
                await to_the_end(asyncio.to_thread(stack.enter_context, locked(self._results)))
            seal = seal_for(self._results)
            opening = asyncio.to_thread(Ledger, self._results, jobs.digests, self._stands, seal)
            self._ledger = await to_the_end(opening)
            if sys.platform == "win32":  # There, an open file cannot be replaced by the next batch.
                stack.callback(self._ledger.let_go)
            self.result = BatchResult(self._ledger, stage.notes)
            try:
                if self.result.skipped < self.result.total:
                    await attempts.retried(stage.try_out)
                    await attempts.retried(lambda: stage.set_up(self._setup, on_setup_output))
                    await self._run_all()
            finally:  # A report from an earlier run must not pass for this one's.
                self.result.duration = time.perf_counter() - began
                await to_the_end(asyncio.to_thread(self._report))
        return self.result

    def _stands(self, earlier: JobResult) -> bool:
        """Whether a job that has not changed can be skipped."""
        folder = self._out and self._out / attempts.folder_name(earlier.id)
        has_its_files = not folder or all((folder / it).exists() for it in earlier.files)
        return has_its_files and earlier.status not in self._redo

    def _own_files(self) -> list[Path]:
        """No job gets these, and they change no digest."""
        source = path_of(self._source)
        files = [source and source.resolve(), self._results, self._junit, self._summary]
        named = [it for it in files if it]
        if len(set(named)) < len(named):
            raise ConfigurationError(
                "The jobs, the results and each report need a file of their own."
            )
        return [*named, *filter(None, [self._out, self._results and lock_file_of(self._results)])]

    @cached_property
    def _tasks(self) -> "Tasks":
        from .tasks import Tasks  # Most batches need no model, nor the time it takes to load.

        return Tasks(self._for_tasks, self._stage, self._on_progress)

    @cached_property
    def _shared_circumstances(self) -> str:
        stage, setup = self._stage, self._setup and dataclasses.astuple(self._setup)
        shared = [stage.options, stage.inputs.digest, setup, self._out]
        return json.dumps(shared, sort_keys=True, default=str)

    def _circumstances(self, job: Job) -> str:
        if job.task is None:
            return self._shared_circumstances
        if self._setup:
            raise ConfigurationError("A task cannot use --setup. Let it install, with --install.")
        return self._shared_circumstances + self._tasks.circumstances

    async def _run_all(self) -> None:
        waiting = self._jobs.without(self._ledger.done)
        at_once = self._at_once or default_jobs(self._stage.settings)
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(at_once, self.result.total - self.result.skipped)):
                    workers.create_task(self._work(waiting))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _work(self, waiting: Iterator[Job]) -> None:
        for job in waiting:
            digest = self._jobs.digests[str(job.id)]
            result = await attempts.result_of(job, digest, self._attempt)
            self._ledger.add(result)
            self._broken_in_a_row = self._broken_in_a_row + 1 if result.status == "broken" else 0
            if self._on_result:
                await call_back(self._on_result, result)
            if result.status == "broken" and self._broken_in_a_row >= _MOST_BROKEN_IN_A_ROW:
                raise SandloopError(
                    f"{_MOST_BROKEN_IN_A_ROW} jobs in a row could not be run, so the batch has "
                    f"stopped. Run it again to carry on. The last said: {result.notes[0]}"
                )

    async def _attempt(self, job: Job) -> attempts.Outcome:
        try:
            return await self._run_job(job)
        except SandloopError as error:
            if await attempts.is_own_fault(job, error, self._stage):
                self._broken_in_a_row = 0
                error.add_note(attempts.OWN_FAULT)
            raise

    async def _run_job(self, job: Job) -> attempts.Outcome:
        inputs = await asyncio.to_thread(self._jobs.inputs_of, job) if job.files else None
        results = attempts.results_for(job, self._out)
        if job.task is None:
            return await attempts.run_code(job, inputs, results, self._stage)
        return await self._tasks.run(job, inputs, results)

    def _report(self) -> None:
        source = path_of(self._source)
        for path, write in ((self._junit, junit.report), (self._summary, summary.report)):
            if path:
                try:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
                        file.writelines(write(self.result, source.stem if source else "batch"))
                except OSError as error:
                    raise SandloopError(f"{path} cannot be written: {error.strerror}.") from None
