"""A guest that is a child process of this one, as on the native and host backends."""

import asyncio
import os
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ..bridge import in_daemon_thread
from .link import Link

_TIME_TO_LEAVE = 2


class ProcessLink(Link):
    last_words = ""
    """What the guest, or what started it, wrote to stderr."""

    async def spawn(
        self, command: Sequence[str], env: Mapping[str, str], pass_fds: Sequence[int] = ()
    ) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.PIPE,
                cwd="/",
                env=env,
                pass_fds=pass_fds,
                start_new_session=True,  # Away from the terminal, and from its Ctrl-C.
            )
        await self.attach(ours)

    async def _remove(self) -> None:
        process = self._process
        ended = asyncio.ensure_future(in_daemon_thread(process.wait))
        await asyncio.wait([ended], timeout=_TIME_TO_LEAVE)
        if not ended.done():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        await ended
        assert process.stderr
        with process.stderr, suppress(BlockingIOError):
            os.set_blocking(process.stderr.fileno(), False)
            said = os.read(process.stderr.fileno(), 65536)
            self.last_words = said.decode(errors="replace").strip()[-500:]
