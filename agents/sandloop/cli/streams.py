"""The command's stdout and stderr, which untrusted text reaches only through a filter."""

import atexit
import io
import math
import os
import select
import stat
import sys
from contextlib import suppress
from typing import Any, Self

from sandloop_executor.errors import ConfigurationError, SandloopError

from .. import logs
from ..ci import under_ci

_LONGEST_LINE = 4 * 2**20


def write_all(descriptor: int, data: bytes) -> None:
    unwritten = memoryview(data)
    while unwritten:
        try:
            unwritten = unwritten[os.write(descriptor, unwritten) :]
        except BlockingIOError:  # Some runners leave their pipes non-blocking.
            select.select([], [descriptor], [])


class ProgramOutput:
    """A program's two streams, passed on to ours. Outside CI, a pipe or a file gets every byte."""

    def __init__(self) -> None:
        self._filters = {descriptor: _filter_for(descriptor) for descriptor in (1, 2)}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, SandloopError | None):  # After a signal, nobody may be reading.
            for descriptor in self._filters:
                await self.write(b"", descriptor, final=True)

    async def write(self, data: bytes, descriptor: int, final: bool = False) -> None:
        from sandloop_executor.bridge import in_daemon_thread

        # In a thread, so that a reader who has stalled holds up neither a signal nor the exit.
        if safe := self._filters[descriptor].feed(data, final):
            await in_daemon_thread(lambda: write_all(descriptor, safe))

    async def write_aside(self, data: bytes, descriptor: int) -> None:
        """For a program whose output is not the command's."""
        await self.write(data, 2)


def _filter_for(descriptor: int) -> logs.Filter:
    if under_ci():
        return logs.ForLog(_LONGEST_LINE)
    return logs.ForTerminal() if os.isatty(descriptor) else logs.Unchanged()


class _Log(io.RawIOBase):
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._filter = descriptor, logs.ForLog(math.inf)
        self.name = descriptor
        atexit.register(self._finish)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, data: Any) -> int:
        write_all(self._descriptor, self._filter.feed(bytes(data)))
        return len(data)

    def _finish(self) -> None:
        with suppress(OSError):
            write_all(self._descriptor, self._filter.feed(b"", final=True))


def guard_the_log() -> None:
    """Filter all that this process prints.

    This comes last, since wrapping or rendering a text can make a command of one that was none.
    """
    os.environ["TTY_COMPATIBLE"] = "0"  # Tells rich to draw nothing that moves.
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(_Log(descriptor), "utf-8", "backslashreplace", write_through=True)
        for descriptor in (1, 2)
    )


def print_exactly(data: bytes) -> None:
    """Print what a filter would spoil, such as a patch.

    Raises ConfigurationError if it may be going to a log that it could command.
    """
    if not isinstance(sys.stdout.buffer, _Log):
        sys.stdout.buffer.write(data)
        return
    text = data.decode(errors="replace")
    is_harmless = logs.defused(text) == text.replace("\r\n", "\n")
    if not (is_harmless or stat.S_ISREG(os.fstat(1).st_mode)):
        raise ConfigurationError(
            "The output holds text that a CI runner would obey, and so was not printed. "
            "Redirect it to a file, or use --json."
        )
    write_all(1, data)
