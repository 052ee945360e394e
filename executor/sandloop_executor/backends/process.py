"""A guest that is a child process of this one, as on the native and host backends."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress

from ..bridge import in_daemon_thread
from ..cancellation import to_the_end
from ..errors import SandboxError
from .link import Link
from .sockets import private_pair

_TIME_TO_LEAVE = 2


class ProcessLink(Link):
    last_words = ""
    """What the guest, or what started it, wrote to stderr."""

    _process: subprocess.Popen[bytes] | None = None

    async def spawn(
        self, command: Sequence[str], env: Mapping[str, str], pass_fds: Sequence[int] = ()
    ) -> None:
        """If this fails or is cancelled, the link is closed."""
        try:
            with ExitStack() as unless_started:
                ours, theirs = private_pair()
                unless_started.enter_context(ours)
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
                unless_started.pop_all()
            await self.attach(ours)
        except BaseException as error:
            await to_the_end(self.close())
            if isinstance(error, OSError):
                raise SandboxError(f"The sandbox's process could not start: {error}") from None
            raise

    async def _remove(self) -> None:
        if (process := self._process) is None:
            return
        ended = asyncio.ensure_future(in_daemon_thread(process.wait))
        await asyncio.wait([ended], timeout=_TIME_TO_LEAVE)
        if not ended.done():
            with suppress(ProcessLookupError, PermissionError):  # macOS refuses for a zombie.
                os.killpg(process.pid, signal.SIGKILL)
        await ended
        assert process.stderr
        with process.stderr, suppress(BlockingIOError):
            os.set_blocking(process.stderr.fileno(), False)
            said = os.read(process.stderr.fileno(), 65536)
            self.last_words = said.decode(errors="replace").strip()[-500:]
