"""`ChecksPassTermination`."""

import asyncio
import secrets
import shutil
import weakref
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.guest.tree import Tree
from sandloop_executor.home import sandloop_home
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import StrPath

from ..agents.runner import Executor, Runner
from ..events import BaseMessage, CodeExecutionEvent, ExecutionReport, ToolCallExecutionEvent
from ..state import Saved, State
from ..task.checks import Checks
from ..task.expectations import Expectations
from ..task.options import question_of
from .base import Scene, TerminationCondition

_Key = Annotated[str, Field(pattern=r"^[0-9a-f]{24}$")]


class ChecksPassTermination(TerminationCondition):
    """Fires when the `expect`ed files are written and each `check` passes, as `solve` judges both.

    They are tried whenever code has run cleanly in `sandbox` or a tool has been called, and the
    team is told what is wrong. The user's tests are those that are there when it is first used.
    """

    judges_work = True
    memory = ("written", "before")
    written: Mapping[str, bool] = {}
    """Each expected file that this run wrote, and whether the code that did so succeeded."""
    before: Mapping[str, int] | None = None
    """When each was last changed, as of the latest turn."""

    def __init__(
        self, sandbox: Executor, *, expect: Iterable[StrPath] = (), check: Iterable[str] = ()
    ) -> None:
        self._wanted = question_of("-", {"expect": expect, "check": check})
        if not self._wanted.has_checks:
            raise ConfigurationError("Give `expect` or `check`, or there is nothing to pass.")
        self._runner = Runner(sandbox)
        self._checks: Checks | None = None
        self._key = secrets.token_hex(12)
        self._clean_up = weakref.finalize(self, shutil.rmtree, self._kept_in(), True)

    async def begin(self, scene: Scene) -> None:
        await super().begin(scene)
        await self._runner.on_its_loop(self._prepare())

    async def lapse(self) -> None:
        self._terminated = False

    async def check(self, messages: Sequence[BaseMessage]) -> str | None:
        await self._runner.on_its_loop(self._prepare())
        steps = [results for message in messages if (results := _results(message)) is not None]
        if not steps:
            return None
        results = [result for step in steps for result in step]
        await self._note_files(results)
        if results and results[-1].status != "ok":
            return None
        if problem := await self._runner.on_its_loop(self._problem()):
            told = ExecutionReport(source="checks", content=problem, results=[], problem=problem)
            self.scene.tell(told)
            return None
        passed = [*self._wanted.expect, *(f"`{it}`" for it in self._wanted.check)]
        return f"The checks passed: {', '.join(passed)}"

    def state(self) -> State:
        self._clean_up.detach()  # Another process may need the copy of the user's tests.
        return super().state() | {"tests": self._key}

    async def load_state(self, state: Mapping[str, Any]) -> None:
        key = Saved(state, f"{type(self).__name__}State").get("tests", _Key)
        await super().load_state(state)
        self._key, self._checks = key, None

    def _kept_in(self) -> Path:
        return sandloop_home() / "checks" / self._key

    async def _prepare(self) -> None:
        box, wanted = self._runner.sandbox, self._wanted
        if self.before is None:
            self.before = await asyncio.to_thread(self._expected_files)
        if wanted.check and not self._checks:
            await box.start()
            self._checks = await Checks.prepare(
                wanted.check, box, self._kept_in(), writable=wanted.expect
            )

    async def _note_files(self, results: list[ExecutionResult]) -> None:
        """A tool does not say what it wrote, so that is told from the files themselves."""
        before, self.before = self.before or {}, await asyncio.to_thread(self._expected_files)
        changed = {name: True for name, at in self.before.items() if before.get(name) != at}
        told = {
            name: it.status == "ok" for it in results for name in it.files if name in self.before
        }
        self.written = {**self.written, **changed, **told}

    def _expected_files(self) -> dict[str, int]:
        folder, expect = self._runner.sandbox.work_dir, self._wanted.expect
        there = Tree(str(folder)).changes().files if expect and folder.is_dir() else ()
        return {
            name: (folder / name).stat().st_mtime_ns
            for name in there
            if any(name == it or fnmatchcase(name, it) for it in expect)
        }

    async def _problem(self) -> str | None:
        writers = [
            ExecutionResult("ok" if is_clean else "error", 0, "", "", "", 0, [name])
            for name, is_clean in self.written.items()
        ]
        expectations = Expectations(self._wanted.expect, self._runner.sandbox, writers)
        if unmet := await expectations.unmet(self.scene.emit):
            return unmet
        failure = self._checks and await self._checks.run(self.scene.emit)
        return failure.report if failure else None


def _results(message: BaseMessage) -> list[ExecutionResult] | None:
    """None unless it tells of something that may have changed the files."""
    match message:
        case ExecutionReport(results=[_, *_]):
            return message.results
        case CodeExecutionEvent():
            return [message.result]
        case ToolCallExecutionEvent():
            return []
    return None
