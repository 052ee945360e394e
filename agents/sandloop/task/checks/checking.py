"""`Checks`: each run of them gets a new sandbox, on a copy of the work directory."""

import asyncio
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sandloop_executor.sandbox import AsyncSandbox

from ...agents.feedback import problem_of, tell
from ...events import Emit
from .events import CheckEndedEvent, CheckStartedEvent


@dataclass(frozen=True, slots=True)
class Failure:
    problem: str
    report: str


class Checks:
    def __init__(self, commands: Sequence[str], box: AsyncSandbox, keep_in: Path) -> None:
        self._commands, self._box, self._keep_in = commands, box, keep_in

    @classmethod
    async def prepare(
        cls, commands: Sequence[str], box: AsyncSandbox, keep_in: Path, writable: Sequence[str] = ()
    ) -> Self:
        if not keep_in.exists():
            others = shutil.ignore_patterns(*writable)
            await asyncio.to_thread(shutil.copytree, box.work_dir, keep_in / "own", True, others)
        return cls(commands, box, keep_in)

    async def run(self, emit: Emit) -> Failure | None:
        stage = self._keep_in / "stage"
        shutil.rmtree(stage, ignore_errors=True)
        shutil.copytree(self._box.work_dir, stage, symlinks=True)
        for test in (self._keep_in / "own").rglob("*test*.py"):
            shutil.copy(test, stage / test.relative_to(self._keep_in / "own"))
        async with AsyncSandbox(backend=self._box.backend, work_dir=stage) as box:
            for command in self._commands:
                emit(CheckStartedEvent(source="checks", command=command))
                result = await box.run(command, "sh")
                problem = problem_of(result)
                outcome = {"passed": not problem, "result": result, "problem": problem}
                emit(CheckEndedEvent(source="checks", command=command, **outcome))
                if problem:
                    return Failure(problem, tell(result))
        return None
