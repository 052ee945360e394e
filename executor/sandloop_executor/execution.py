"""One block's trip: to the guest, and back as a result."""

import time
from collections.abc import Callable

from . import diagnosis
from .bridge import call_back
from .delivery import Delivery
from .output import Output
from .result import ExecutionResult
from .session import BREAKDOWNS, Session

OnOutput = Callable[[str], object]


class Execution:
    def __init__(self, code: str, language: str, timeout: float, on_output: OnOutput | None):
        self.left_guest_sound = False
        self._code, self._language, self._timeout = code, language, timeout
        self._on_output = on_output
        self._callback_error: Exception | None = None
        self._running_in: Session | None = None
        self._cancelled = False

    def cancel(self) -> None:
        self._cancelled = True
        if self._running_in:
            self._running_in.cancel()

    async def run_in(self, session: Session, notes: list[str]) -> ExecutionResult:
        """If `on_output` raises, the block is stopped, its files are kept, and that is raised."""
        output, delivery = Output(session.settings.max_output), Delivery(session.work_dir)
        ending = diagnosis.Ending()
        began = time.perf_counter()
        try:
            await self._converse(session, ending, output, delivery)
            self.left_guest_sound = True
        except BREAKDOWNS as error:
            ending.breakdown = error
        await self._tell(output.finish())
        if self._callback_error:
            raise self._callback_error
        stderr = output.stderr.text()
        status, exit_code, why = diagnosis.diagnose(ending, stderr, self._timeout, session.settings)
        refusals = session.tunnels.take_refusals()
        return ExecutionResult(
            status=status,
            exit_code=exit_code,
            output=output.both.text(),
            stdout=output.stdout.text(),
            stderr=stderr,
            duration=(ending.at or time.perf_counter()) - began,
            files=sorted(delivery.files),
            notes=notes + why + refusals.notes + delivery.notes() + session.work_dir.take_notes(),
            refused_hosts=refusals.hosts,
        )

    async def _converse(
        self, session: Session, ending: diagnosis.Ending, output: Output, delivery: Delivery
    ) -> None:
        if self._cancelled:
            ending.cause = "cancelled"
            return

        async def on_data(channel: int, data: bytes) -> None:
            await self._tell(output.add(channel, data))

        self._running_in = session
        try:
            await session.run(self._code, self._language, self._timeout, ending, on_data)
        finally:
            self._running_in = None
        if not await session.take_delivery(delivery):
            ending.cause = "files"

    async def _tell(self, text: str) -> None:
        if text and self._on_output:
            try:
                await call_back(self._on_output, text)
            except Exception as error:
                self._on_output, self._callback_error = None, error
                self.cancel()
