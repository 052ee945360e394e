"""Going through a run's record in a new sandbox."""

import dataclasses
import shutil
import tempfile
from pathlib import Path
from typing import Unpack

from sandloop_executor.bridge import block_on
from sandloop_executor.network.allowlist import AllowList
from sandloop_executor.options import SandboxOptions, Settings
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox

from ..agents.execution import execute
from ..events import CodeExecutionEvent, Emit, ProgressEvent, log_event
from ..recording import Chapter, Recording
from ..task.checks import Checks
from ..task.expectations import Expectations
from ..task.inputs import InputsEvent
from ..task.record import OptionsChangedEvent, PermissionEvent, RunStartedEvent
from ..task.stored_options import options_to_replay
from .comparison import Comparison
from .inputs import bring_in
from .result import Difference, InputState, ReplayResult


def replay(run: str, **options: Unpack[SandboxOptions]) -> ReplayResult:
    """Run a stored run's code again in a new sandbox and folder, and compare the results.

    `run` is an id, the start of one, or `last`. `options` override the run's own.

    Raises:
        ConfigurationError: there is no such run, it has no code, or an option must be given again.
        SandboxError, StoreError: that part cannot be started or read.
    """
    return block_on(a_replay(run, **options))


async def a_replay(run: str, **options: Unpack[SandboxOptions]) -> ReplayResult:
    return await Replayer(Recording.load(run), options, log_event).run()


class Replayer:
    """Attempts that failed run again too, for later blocks may use what they left behind."""

    def __init__(self, recording: Recording, options: SandboxOptions, emit: Emit) -> None:
        recording.check_repeatable()
        self._recording, self._options, self._emit = recording, options, emit
        self._box = AsyncSandbox(
            on_progress=lambda it: emit(ProgressEvent(source="sandloop", progress=it)),
            **options_to_replay(recording.history, options),
        )
        self._comparison = Comparison(recording, self._box)
        self._blocks = 0
        self._differences: list[Difference] = []
        self._inputs: dict[str, InputState] = {}

    async def run(self) -> ReplayResult:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                for chapter in self._recording.chapters:
                    await self._go_through(chapter, Path(scratch, "checks"))
        finally:
            await self._box.close()
            if not self._differences:
                shutil.rmtree(self._box.work_dir, ignore_errors=True)
        return ReplayResult(
            id=self._recording.id,
            blocks=self._blocks,
            differences=self._differences,
            inputs=self._inputs,
            work_dir=self._box.work_dir if self._box.work_dir.exists() else None,
        )

    async def _go_through(self, chapter: Chapter, keep_in: Path) -> None:
        box, question = self._box, chapter.question
        checks, given, results = None, set[str](), []
        for event in chapter.history.events:
            match event:
                case InputsEvent():
                    self._inputs |= await bring_in(event, self._recording, box)
                    given |= event.copied.keys()
                case OptionsChangedEvent():
                    options = options_to_replay(self._recording.history, self._options, event)
                    box.settings = Settings.of(options).with_work_dir(box.work_dir)
                case RunStartedEvent():
                    await box.restart()  # The run lost its variables and packages here too.
                case PermissionEvent():
                    allow, install = AllowList(event.allow), event.install
                    box.settings = dataclasses.replace(box.settings, allow=allow, install=install)
                    await box.restart()
                case CodeExecutionEvent():
                    if question.check and not checks:
                        checks = await Checks.prepare(
                            question.check, box, keep_in, writable=question.expect, given=given
                        )
                    results.append(await self._repeat(event))
        if chapter.status == "verified":
            await self._verify(Expectations(question.expect, box, results), checks)

    async def _repeat(self, then: CodeExecutionEvent) -> ExecutionResult:
        now = await execute(self._box, then.block, then.position, then.source, self._emit)
        self._blocks += 1
        self._differences += await self._comparison.of(self._blocks, then, now)
        return now.result

    async def _verify(self, expectations: Expectations, checks: Checks | None) -> None:
        if unmet := await expectations.unmet(self._emit):
            self._differences.append(Difference(kind="expect", detail=unmet))
        if checks and (failure := await checks.run(self._emit)):
            detail = f"A check fails: {failure.problem}"
            self._differences.append(Difference(kind="check", detail=detail))
