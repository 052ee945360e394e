"""A process that forks spares: children that wait, already forked, to be told what to run.

Each spare has a socket to the supervisor that carries lines of JSON. The supervisor sends the job.
Both report `pid`. The spare reports `finished`, and the server `exited`, which comes later, since
it waits for the operating system to take the process apart.
"""

from __future__ import annotations

import fcntl
import gc
import json
import os
import select
import signal
import socket
from collections.abc import Callable
from contextlib import suppress

from . import jobs, processes
from .loop import Loop, Stream, wake_on_child_exit
from .wire import STDERR, STDOUT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from .wire import Message

_OUT_OF_THE_WAY = 200
"""A spare keeps its socket up here, so that a script's first file gets descriptor 3."""


class Spare:
    """The supervisor's end of a spare."""

    def __init__(self, loop: Loop, server: socket.socket) -> None:
        self.pid: int | None = None
        self.lost = False
        self.on_report: Callable[[Message], None] = lambda report: None
        self.on_output: Callable[[int, bytes], None] = lambda channel, data: None
        self._unread = b""
        ours, theirs = (end.detach() for end in socket.socketpair())
        (stdout, their_stdout), (stderr, their_stderr) = os.pipe(), os.pipe()
        self._socket = Stream(loop, ours, self._receive)
        self._pipes = [
            Stream(loop, stdout, lambda data: self.on_output(STDOUT, data)),
            Stream(loop, stderr, lambda data: self.on_output(STDERR, data)),
        ]
        self.allow_output(0)
        with suppress(OSError):  # A dead server shows as the end of the socket.
            socket.send_fds(server, [b"+"], [theirs, their_stdout, their_stderr])
        for fd in (theirs, their_stdout, their_stderr):
            os.close(fd)

    def alert(self) -> None:
        self._socket.write(b" ")

    def send(self, job: Message) -> None:
        self.signal(signal.SIGCONT)  # An earlier block may have stopped it.
        self._socket.write(json.dumps(job).encode() + b"\n")

    def signal(self, signum: int) -> None:
        if self.pid and not self.lost:
            processes.send(self.pid, signum)

    def allow_output(self, size: int) -> None:
        for pipe in self._pipes:
            pipe.allow(size)

    def drain_output(self) -> None:
        for pipe in self._pipes:
            pipe.read_now(1024 * 1024)  # The most that a pipe can be made to hold.

    def report(self, report: Message) -> None:
        if self.pid is None and "pid" in report:
            self.pid = report["pid"]
            self.signal(signal.SIGCONT)
        self.lost = self.lost or "exited" in report
        self.on_report(report)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.lost = True
        self._socket.close()

    def close(self) -> None:
        self.kill()
        for pipe in self._pipes:
            pipe.close()

    def _receive(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            self.report(json.loads(line))
        if not data and not self.lost and not (self.pid and processes.stat_fields(self.pid)):
            self.report({"exited": 128 + signal.SIGKILL})


class ForkServer:
    """The supervisor's end of a fork server, which is started again whenever it is found dead.

    `load` runs once in the server and `refresh` in each spare, while it waits.
    """

    def __init__(
        self, loop: Loop, load: Callable[[], None], refresh: Callable[[], None] = lambda: None
    ) -> None:
        self._loop, self._load, self._refresh = loop, load, refresh
        self.pid: int | None = None
        self._spare: Spare | None = None

    def prepare(self) -> Spare:
        if self.pid is None:
            self._socket, theirs = socket.socketpair()
            self.pid = os.fork()
            if self.pid == 0:
                try:
                    _serve(theirs, self._load, self._refresh)
                finally:
                    os._exit(1)
            theirs.close()
        if self._spare and self._spare.lost:
            self._spare.close()
            self._spare = None
        self._spare = self._spare or Spare(self._loop, self._socket)
        return self._spare

    def take(self) -> Spare:
        """The spare, which gets ready for its job while the caller is still preparing that."""
        spare, self._spare = self.prepare(), None
        spare.alert()
        return spare

    def replace_spare(self) -> None:
        if self.pid is not None:
            self.prepare()

    def stop_if_harmed(self, limits: list[tuple[int, int]]) -> None:
        """What one block did to the server or its spare must not fall on the next."""
        for pid in (self.pid, self._spare and self._spare.pid):
            if pid and (processes.is_struck(pid) or processes.resource_limits(pid) != limits):
                self.stop()
                return

    def stop(self) -> None:
        if self.pid is not None:
            processes.send(self.pid, signal.SIGKILL)
            self._socket.close()
        if self._spare:
            self._spare.close()
        self.pid = self._spare = None


def _serve(requests: socket.socket, load: Callable[[], None], refresh: Callable[[], None]) -> None:
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.dup2(1, 2)
    for fd in map(int, os.listdir("/dev/fd")):
        if fd > 2 and fd != requests.fileno():
            with suppress(OSError):  # One of them was the listing's own.
                os.close(fd)
    load()
    # Collections in a block then skip all that is loaded, and so do not copy its pages.
    gc.freeze()
    child_exits = wake_on_child_exit()
    sockets: dict[int, int] = {}
    while True:
        ready, _, _ = select.select([requests.fileno(), child_exits], [], [])
        if child_exits in ready:
            os.read(child_exits, 4096)
            while sockets and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if fd := sockets.pop(ended[0], 0):
                    jobs.report(fd, exited=processes.exit_code(ended[1]))
                    os.close(fd)
        if requests.fileno() in ready:
            _, fds, _, _ = socket.recv_fds(requests, 1, 3)
            if not fds:
                return
            try:
                pid = os.fork()
            except OSError:  # The running block holds every process slot.
                unused = fds
            else:
                if pid == 0:
                    others = [requests.detach(), child_exits, *sockets.values()]
                    _wait_as_spare(fds, others, refresh)
                sockets[pid], *unused = fds
                jobs.report(sockets[pid], pid=pid)  # A block may stop it before it can say so.
            for fd in unused:
                os.close(fd)


def _wait_as_spare(fds: list[int], others: list[int], refresh: Callable[[], None]) -> NoReturn:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    supervisor = fcntl.fcntl(fds[0], fcntl.F_DUPFD_CLOEXEC, _OUT_OF_THE_WAY)
    os.dup2(fds[1], 1)
    os.dup2(fds[2], 2)
    for fd in (*fds, *others, signal.set_wakeup_fd(-1)):
        os.close(fd)
    jobs.report(supervisor, pid=os.getpid())
    refresh()
    jobs.rehearse(supervisor)
    jobs.run(supervisor)
