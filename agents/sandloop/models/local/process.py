"""Child processes that end when their task is cancelled or this process dies.

Every slow step of the set-up is one of these, because a thread could not be stopped.
"""

import asyncio
import os
import re
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

_KEEPER = Path(__file__).with_name("keeper.py")
_START, _STOP = b"+", b"-"
_KEPT_BYTES = 64 * 1024
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@dataclass(frozen=True, slots=True)
class Exit:
    """How a command ended, and the end of what it wrote."""

    code: int
    output: str

    @property
    def last_words(self) -> str:
        lines = self.output.strip().splitlines()
        return lines[-1].strip().removesuffix(".") if lines else f"exit code {self.code}"


@asynccontextmanager
async def start(
    command: Command,
    env: Mapping[str, str] | None = None,
    on_output: Callable[[str], None] | None = None,
) -> AsyncIterator[asyncio.Task[Exit]]:
    """Run a command until the block ends. `on_output` gets its latest output whenever it grows."""
    keeper = await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-S", _KEEPER, str(os.getpid()), *command),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        env=env,
        start_new_session=True,  # The terminal's Ctrl-C is for the owner to act on.
    )
    assert keeper.stdin and keeper.stdout
    keeper.stdin.write(_START)
    stdout = keeper.stdout

    async def read_to_exit() -> Exit:
        kept = b""
        while chunk := await stdout.read(_KEPT_BYTES):
            kept = (kept + chunk)[-_KEPT_BYTES:]
            if on_output:
                on_output(_plain(kept))
        return Exit(await keeper.wait(), _plain(kept))

    exited = asyncio.create_task(read_to_exit())
    try:
        yield exited
    finally:
        keeper.stdin.write(_STOP)  # Closing alone would go unnoticed if a fork held the pipe.
        keeper.stdin.close()
        await asyncio.wait([exited])
        await keeper.wait()


async def run(
    command: Command,
    env: Mapping[str, str] | None = None,
    on_output: Callable[[str], None] | None = None,
) -> Exit:
    """Run a command to its end."""
    async with start(command, env, on_output) as exited:
        return await asyncio.shield(exited)


def _plain(output: bytes) -> str:
    # Progress bars redraw a line by moving the cursor, so each such move starts a new one.
    return _TERMINAL_CODE.sub("\n", output.decode(errors="replace"))
