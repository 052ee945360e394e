"""The two ways to run a block: as a script in a process of its own, or as a cell in the kernel."""

from __future__ import annotations

import itertools
import os
import signal
from collections.abc import Callable
from contextlib import suppress

from . import processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .forkserver import ForkServer, Spare
    from .loop import Loop, Timer
    from .wire import Message

_SUFFIXES = {"python": "py", "sh": "sh", "javascript": "js"}
_KILLED = 128 + signal.SIGKILL
_INTERRUPT_GRACE = 0.8
_TIME_TO_RECOVER = 3
"""For a kernel that has taken its interrupt, and so is worth waiting for."""


class Script:
    """One block in a fresh process. `on_end` gets its exit code once all of it has ended."""

    def __init__(
        self,
        server: ForkServer,
        request: Message,
        folder: str,
        spared: set[int],
        on_end: Callable[[int], None],
    ) -> None:
        self._spared, self._on_end = spared, on_end
        self._ended = self._finished = False
        language, code = request["language"], request["code"]
        self.spare = server.take()
        self._path = None if language == "command" else _save(folder, _SUFFIXES[language], code)
        job = {"language": language, "path": self._path, "code": None if self._path else code}
        self.spare.send({**job, "argv": request.get("argv"), "stdin": request.get("stdin")})
        self.spare.on_report = self._on_report

    def stop(self) -> None:
        self._end(_KILLED)

    def clean_up(self) -> None:
        """A script that finished alone is left for `dismiss`, since ending it takes a while."""
        if not (self._finished and processes.LINUX and self._is_alone()):
            if self.spare.pid and not processes.LINUX:
                processes.send(-self.spare.pid, signal.SIGKILL)
            self.spare.kill()
            processes.end_blocks(self._spared)
        self.spare.drain_output()
        self.spare.allow_output(0)
        if self._path:
            with suppress(OSError):
                os.unlink(self._path)

    def dismiss(self) -> None:
        self.spare.close()
        if not self._is_alone():  # It only claimed to have finished.
            processes.end_blocks(self._spared)

    def _is_alone(self) -> bool:
        return not processes.from_blocks() - self._spared - {self.spare.pid}

    def _on_report(self, report: Message) -> None:
        if "pid" not in report:
            self._finished = True
            self._end(report["finished"] if "finished" in report else report["exited"])

    def _end(self, code: int) -> None:
        if not self._ended:
            self._ended = True
            self._on_end(code)


def _save(folder: str, suffix: str, code: str) -> str | None:
    """None if the disk is full: a block must still run then, if only to make room."""
    for number in itertools.count():
        path = f"{folder}/_block{number or ''}.{suffix}"
        try:
            file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            break
        except FileExistsError:
            continue
        except OSError:
            return None
    data, written = code.encode(errors="surrogatepass"), None
    with suppress(OSError):
        written = os.write(file, data)
    os.close(file)
    if written == len(data):
        return path
    os.unlink(path)
    return None


class Kernel:
    """The supervisor's end of a Jupyter kernel and of the process that drives it."""

    def __init__(self, server: ForkServer, scratch: str) -> None:
        self.driver: int | None = None
        self._asked_for: int | None = None
        self.on_ready: Callable[[], None] = lambda: None
        self.on_interrupted: Callable[[], None] = lambda: None
        self.on_end: Callable[[int], None] = lambda code: None
        """Gets the exit code of a cell, or of the kernel if that dies."""
        self.spare: Spare = server.take()
        self.spare.send({"language": "kernel", "sockets": f"{scratch}/kernel"})
        self.spare.on_report = self._on_report

    @property
    def alive(self) -> bool:
        return not self.spare.lost

    @property
    def is_starting(self) -> bool:
        return self.alive and self.driver is None

    def kill(self) -> None:
        self.spare.kill()
        self.spare.report({"exited": _KILLED})

    def _on_report(self, report: Message) -> None:
        if "driver" in report:
            self.driver = report["driver"]
            self.on_ready()
        elif "interrupted" in report:
            self.on_interrupted()
        elif "asked_for" in report:
            self._asked_for = report["asked_for"]
        elif "finished" in report:
            asked, self._asked_for = self._asked_for, None
            self.on_end(report["finished"] if asked is None else asked)
        elif "exited" in report:
            self.on_end(report["exited"])


class Cell:
    """One block in the kernel. What it starts lives on, unless the cell has to be stopped."""

    def __init__(
        self, loop: Loop, kernel: Kernel, request: Message, on_end: Callable[[int], None]
    ) -> None:
        self._loop, self._kernel = loop, kernel
        self._earlier = processes.from_blocks()
        self._timers: list[Timer] = []
        self.spare = kernel.spare
        kernel.on_end = on_end
        self.spare.send({"code": request["code"]})

    def stop(self) -> None:
        self._kernel.on_interrupted = self._allow_recovery
        self._interrupt()
        # The kernel ignores an interrupt that comes before it has begun the cell.
        self._timers.append(self._loop.after(_INTERRUPT_GRACE / 4, self._interrupt))
        self._timers.append(self._loop.after(_INTERRUPT_GRACE, self._kernel.kill))

    def _interrupt(self) -> None:
        self.spare.signal(signal.SIGINT)
        processes.end_blocks(self._earlier)

    def _allow_recovery(self) -> None:
        self._cancel_timers()
        self._timers.append(self._loop.after(_TIME_TO_RECOVER, self._kernel.kill))

    def _cancel_timers(self) -> None:
        self._kernel.on_interrupted = lambda: None
        for timer in self._timers:
            timer.cancel()

    def clean_up(self) -> None:
        self._kernel.on_end = lambda code: None
        self._cancel_timers()
        if self._timers:
            processes.end_blocks(self._earlier)
        if not self._kernel.alive:
            processes.end_blocks()
        self.spare.drain_output()
        self.spare.allow_output(0)
