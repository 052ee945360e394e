"""One block's trip: to the guest, and back as a result."""

import time

from . import diagnosis
from .delivery import Delivery
from .listener import Listener, OnBytes, OnOutput
from .output import Output
from .result import ExecutionResult
from .session import BREAKDOWNS, Session


class Execution:
    def __init__(
        self,
        code: str,
        language: str,
        timeout: float,
        on_output: OnOutput | None = None,
        *,
        on_bytes: OnBytes | None = None,
        **more: object,
    ) -> None:
        """`on_bytes` takes the place of `on_output`. `more` goes into the guest's request."""
        self.left_guest_sound = False
        self._code, self._language, self._timeout = code, language, timeout
        self._more, self._wants_bytes = more, on_bytes is not None
        self.listener = Listener(on_bytes or on_output, on_error=self.cancel)
        self._running_in: Session | None = None
        self._cancelled = False

    def cancel(self) -> None:
        self._cancelled = True
        self.listener.hang_up()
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
        except BaseException:
            self.listener.hang_up()
            raise
        if (rest := output.finish()) and not self._wants_bytes:
            await self.listener.tell(rest)
        await self.listener.catch_up()
        if self.listener.error:
            raise self.listener.error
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
        )._made_in(session.work_dir.path)

    async def _converse(
        self, session: Session, ending: diagnosis.Ending, output: Output, delivery: Delivery
    ) -> None:
        if self._cancelled:
            ending.cause = "cancelled"
            return

        async def on_data(channel: int, data: bytes) -> None:
            text = output.add(channel, data)
            if self._wants_bytes:
                await self.listener.tell(data, channel)
            else:
                await self.listener.tell(text)

        self._running_in = session
        try:
            await session.run(
                self._code, self._language, self._timeout, ending, on_data, **self._more
            )
        finally:
            self._running_in = None
        if not await session.take_delivery(delivery):
            ending.cause = "files"
