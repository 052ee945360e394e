"""`Checks`: the user's files, set up in a new sandbox, and then the changes that may count."""

import asyncio
import dataclasses
import json
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Self

from sandloop_executor.cancellation import to_the_end
from sandloop_executor.errors import ConfigurationError
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox

from ...events import Emit, NoticeEvent
from .bench import Bench, Environment, environment_like
from .events import CheckEndedEvent, CheckStartedEvent
from .rules import Rules
from .snapshot import Snapshot, carry_over
from .verdict import Failure, failure_of

_SOURCE = "checks"
_NAMED_FILES = 5


class Checks:
    def __init__(
        self,
        commands: Sequence[str],
        box: AsyncSandbox,
        keep_in: Path,
        writable: Sequence[str] = (),
        environment: Environment | None = None,
    ) -> None:
        self.snapshot = Snapshot(keep_in / "snapshot")
        self.rules = Rules(commands, self.snapshot, writable)
        self.counted: list[str] = []
        """The changed files that the latest run was made with."""
        self.ignored: dict[str, str] = {}
        """The others, each with the reason."""
        self._commands, self._box, self._environment = commands, box, environment
        self._stage, self._failing = keep_in / "stage", keep_in / "failing.json"
        self._next: tuple[Bench, asyncio.Task[None]] | None = None

    @classmethod
    async def prepare(
        cls,
        commands: Sequence[str],
        box: AsyncSandbox,
        keep_in: Path,
        *,
        writable: Sequence[str] = (),
        given: Collection[str] = (),
        environment: Environment | None = None,
    ) -> Self:
        """Note which files are the user's: all that are there now, unless `keep_in` knows already.

        `writable` are names or patterns that the model is meant to write. `given` are inputs that
        have only just been copied in. With no `environment`, the packages are those of `box`.
        """
        checks = cls(commands, box, keep_in, writable, environment)
        try:
            await asyncio.to_thread(checks.snapshot.take, box.work_dir, given)
        except OSError as error:
            raise ConfigurationError(
                f"The files for the checks cannot be kept: {error}."
            ) from error
        return checks

    async def run(self, emit: Emit) -> Failure | None:
        """Run the commands in order, up to the first that fails."""
        try:
            for position, command in enumerate(self._commands):
                emit(CheckStartedEvent(source=_SOURCE, command=command))
                if position == 0:
                    bench = await self._bench_with_changes(emit)
                if failure := await self._run_one(command, bench, emit):
                    report = "\n".join([*self._notes(), failure.report])
                    return dataclasses.replace(failure, report=report)
        finally:
            await self.close()
        return None

    def set_up_ahead(self) -> None:
        """Start on the next run's sandbox, which sees none of the changes until then.

        If no run follows, `close` ends it.
        """
        if not self._next:
            bench = Bench(self._box, self._stage)
            self._next = bench, asyncio.create_task(self._set_up(bench))

    async def close(self) -> None:
        if self._next:
            (bench, setting_up), self._next = self._next, None
            await to_the_end(self._discard(bench, setting_up))

    async def _set_up(self, bench: Bench) -> None:
        await to_the_end(asyncio.to_thread(self.snapshot.lay_out, self._stage))
        await bench.set_up(self._environment or await environment_like(self._box))

    async def _discard(self, bench: Bench, setting_up: asyncio.Task[None]) -> None:
        setting_up.cancel()
        await asyncio.gather(setting_up, return_exceptions=True)
        await bench.close()
        await asyncio.to_thread(shutil.rmtree, self._stage, True)

    async def _bench_with_changes(self, emit: Emit) -> Bench:
        self.set_up_ahead()
        assert self._next
        bench, setting_up = self._next
        await setting_up
        await asyncio.to_thread(self._bring_in_changes, bench.modules)
        for note in self._notes():
            emit(NoticeEvent(source=_SOURCE, content=note))
        return bench

    def _bring_in_changes(self, modules: set[str]) -> None:
        changed = set(self.snapshot.differences(self._box.work_dir))
        reasons = {name: self.rules.why_ignored(name, modules, changed) for name in sorted(changed)}
        self.ignored = {name: reason for name, reason in reasons.items() if reason}
        self.counted = [name for name, reason in reasons.items() if not reason]
        carry_over(self.counted, self._box.work_dir, self._stage)

    async def _run_one(self, command: str, bench: Bench, emit: Emit) -> Failure | None:
        # Tests that the model was asked to write may skip and exit as tests do.
        suspects = [name for name in self.counted if not self.rules.is_test(name)]
        result, testimony = await bench.run(command, suspects, self.rules.judges)
        if not self.counted and testimony.failed:
            self._failing.write_text(json.dumps(testimony.failed))
        must_run = json.loads(self._failing.read_text()) if self._failing.exists() else []
        failure = failure_of(command, result, testimony, must_run) or self._tampering(result)
        problem = failure.problem if failure else None
        emit(
            CheckEndedEvent(
                source=_SOURCE, command=command, passed=not failure, result=result, problem=problem
            )
        )
        return failure

    def _tampering(self, result: ExecutionResult) -> Failure | None:
        for name in result.files if self.counted else ():
            if name in self.rules.judges and not self.snapshot.matches(name, self._stage):
                problem = f"{name} was rewritten while the check ran. The code must leave it alone."
                return Failure(problem, problem, result)
        return None

    def _notes(self) -> list[str]:
        ignored = list(self.ignored.items())
        notes = [
            f"The change to {name} was ignored: {why}." for name, why in ignored[:_NAMED_FILES]
        ]
        if more := len(ignored[_NAMED_FILES:]):
            notes.append(f"So were the changes to {more} more files.")
        return notes
