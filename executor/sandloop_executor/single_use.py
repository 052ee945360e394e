"""`SingleUseSandbox`: for one program, whose files go straight in and mostly never come out."""

import dataclasses
from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import Unpack

from .errors import SandboxError, SandboxLostError
from .execution import Execution
from .listener import OnBytes
from .options import SandboxOptions
from .progress import OnProgress
from .result import ExecutionResult
from .sandbox import AsyncSandbox
from .session import BREAKDOWNS, Session


@dataclasses.dataclass(frozen=True, slots=True)
class Program:
    """A block of code, or else a command whose arguments no shell reads."""

    code: str = ""
    language: str = "python"
    command: Sequence[str] = ()
    stdin: bytes = b""


class SingleUseSandbox(AsyncSandbox):
    """Its guest holds files that the host has no copy of, and so is never replaced."""

    def __init__(
        self,
        *,
        on_progress: OnProgress,
        own_packages: bool = False,
        **options: Unpack[SandboxOptions],
    ) -> None:
        super().__init__(on_progress=on_progress, **options)
        self.settings = dataclasses.replace(self.settings, warm=False, own_packages=own_packages)

    @property
    def image_id(self) -> str | None:
        """What the image's name stood for at the start, on a backend that tells."""
        return getattr(self._session and self._session.link, "image_id", None)

    async def send(self, frames: Iterable[bytes]) -> None:
        """Put files in the guest alone."""
        async with self._turn():
            session = await self._in_step()
            try:
                await session.push(frames)
            except BREAKDOWNS:
                raise SandboxError("The sandbox stopped taking its files. Try again.") from None

    async def run_program(
        self,
        program: Program,
        *,
        wanted: Sequence[str] = (),
        timeout: float | None = None,
        on_bytes: OnBytes | None = None,
    ) -> ExecutionResult:
        """Only the files that `wanted` names come out; `guest/wanted.py` has the rule."""
        for name in wanted:
            self._work_dir.tree.name(name)
        return await self._perform(
            Execution(
                program.code,
                "command" if program.command else program.language,
                timeout or self.settings.timeout,
                on_bytes=on_bytes,
                argv=list(program.command),
                stdin=b64encode(program.stdin).decode(),
                wanted=list(wanted),
                expect_more=False,
            )
        )

    async def _started(self) -> Session:
        if self._session and self._session.link.is_closed:
            raise SandboxLostError("The sandbox ended before its program began. Try again.")
        return await super()._started()
