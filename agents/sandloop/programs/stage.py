"""`Stage`: what the programs of one command have in common."""

import asyncio
import dataclasses
from contextlib import AsyncExitStack
from typing import Self

from sandloop_executor.guest.wanted import EVERYTHING
from sandloop_executor.listener import OnBytes
from sandloop_executor.options import SandboxOptions, Settings
from sandloop_executor.progress import OnProgress
from sandloop_executor.result import ExecutionResult
from sandloop_executor.single_use import Program

from .inputs import Inputs
from .results import Results
from .sandboxes import send, single_use
from .setups import Setup, restore, snapshot_of


class Stage:
    """Runs each program in a sandbox of its own, with a copy of `inputs`.

    Raises:
        ConfigurationError: an option or an input cannot be used, or the setup fails.
        SandboxError: a sandbox cannot be started, or was lost.
    """

    def __init__(self, inputs: Inputs, options: SandboxOptions, on_progress: OnProgress) -> None:
        self.settings = Settings.of(options)
        self.options: SandboxOptions = {**options, "allow": self.settings.allow.entries}
        self.notes = list(inputs.notes)
        """What the caller should hear once, however many programs run."""
        self.inputs, self._on_progress = inputs, on_progress
        self._snapshot: Inputs | None = None
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stack.aclose()

    async def try_out(self) -> None:
        """Start one sandbox, and hold all later ones to the backend that it got."""
        async with single_use(self.options, self._on_progress) as box:
            self.options["backend"] = box.backend

    async def set_up(self, setup: Setup | None, on_bytes: OnBytes | None = None) -> None:
        """Have every later program find what `setup` leaves behind."""
        if setup:
            making = snapshot_of(setup, self.inputs, self.options, self._on_progress, on_bytes)
            self._snapshot, notes = await self._stack.enter_async_context(making)
            self.notes += notes

    async def run(
        self,
        program: Program,
        results: Results,
        *,
        inputs: Inputs | None = None,
        options: SandboxOptions | None = None,
        on_bytes: OnBytes | None = None,
    ) -> ExecutionResult:
        """`inputs` and `options` are this program's own. It fails if a result is missing."""
        options = self.options | (options or {})
        async with single_use(options, self._on_progress, bool(self._snapshot)) as box:
            await send(box, self.inputs, self._snapshot)
            if self._snapshot:
                await restore(box, results.patterns)
            await send(box, inputs)
            wanted = [EVERYTHING] * bool(self.settings.work_dir) + [*results.patterns]
            result = await box.run_program(program, wanted=wanted, on_bytes=on_bytes)
            if result.files:
                await asyncio.to_thread(results.hand_over, box.work_dir, result.files)
        if not self.settings.work_dir:
            result = dataclasses.replace(result, files=results.among(result.files))
        if missing := results.missing(result.files):
            notes = [*result.notes, f"Expected, but not written: {', '.join(missing)}."]
            status = "error" if result.status == "ok" else result.status
            return dataclasses.replace(
                result, status=status, exit_code=result.exit_code or 1, notes=notes
            )
        return result
