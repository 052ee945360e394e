"""The guest's first process: it serves the host's requests, one block at a time."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterator

from . import processes, warm, wire
from .environment import Environment, inventory, platform
from .files import Files
from .forkserver import ForkServer
from .limits import limits_for
from .loop import Loop, Stream, Timer
from .relay import Relay
from .runners import Cell, Kernel, Script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wire import Message

_LIMIT_CHECK_INTERVAL = 0.025
_BRIEF = 0.004
"""For this long a block has the CPUs to itself. If it ends by then, one write tells all of it."""
_RESULT_IN_FLIGHT = 0.001
_FLOOD, _BREATHER = 100, 0.001
"""After this many small writes between two checks, they are left to pile up. Waking a reader on
another core for each makes a loop of prints several times slower."""
_IDLE_BEFORE_WARMING = 0.05
"""A sandbox that runs one quick block and closes never pays for the warm interpreter."""


def main() -> None:
    processes.take_charge()
    loop = Loop()
    from_host, to_host = os.dup(0), os.dup(1)
    os.dup2(nothing := os.open(os.devnull, os.O_RDWR), 0)
    os.dup2(nothing, 1)
    supervisor = Supervisor(loop, from_host, to_host)
    try:
        loop.run_forever()
    finally:
        supervisor.clean_up()


class Supervisor:
    def __init__(self, loop: Loop, from_host: int, to_host: int) -> None:
        self._pod = None
        if variable := os.environ.pop("SANDLOOP_POD", None):
            from .pod import Pod

            self._pod = Pod(loop, variable)
        self._loop = loop
        self._frames = wire.FrameReader()
        self._host = Stream(loop, to_host)
        self._host.on_sent = lambda size: self._keep_sending()
        self._host.on_broken = sys.exit
        self._send = self._host.write
        self._settings: Message = {}
        self._block: Script | Cell | None = None
        self._finished: Script | None = None
        self._stopped_by: str | None = None
        self._expects_more = True
        self._small_writes = 0
        self._timers: list[Timer] = []
        self._kernel: Kernel | None = None
        self._outgoing: Iterator[bytes] | None = None
        Stream(loop, from_host, self._receive)

    def clean_up(self) -> None:
        """In a namespace of its own, everything goes with this process. On the host it does not."""
        if self._settings and os.getpid() != 1:
            from .disposal import dispose_of

            self._bare.stop()
            self._warm.stop()
            processes.end_blocks()
            if self._settings["disposable"]:
                dispose_of(self._settings["disposable"])

    def _receive(self, data: bytes) -> None:
        if not data:
            self.clean_up()
            os._exit(0)
        if self._pod:
            self._pod.hear_owner()
        self._frames.feed(data)
        while frame := self._frames.pop():
            kind, channel, payload = frame
            if kind == wire.MESSAGE:
                self._handle(json.loads(payload))
            elif channel == wire.FILE:
                self._files.receive(payload)
            elif self._relay:
                self._relay.receive(kind, channel, payload)

    def _handle(self, request: Message) -> None:
        op = request["op"]
        if op == "start":
            self._start(request)
        elif op == "run":
            self._run(request)
        elif op == "cancel":
            self._stop("cancelled")
        elif op == "inventory":
            self._send(wire.message("inventory", **inventory()))
        elif op == "collect":
            self._files.name(request["path"])
            self._send_changes()
        elif op != "alive":
            self._files.apply(request)

    def _start(self, settings: Message) -> None:
        self._environment = environment = Environment(settings)
        self._limits = limits_for(settings)
        self._resource_limits = processes.resource_limits()
        self._files = Files(os.getcwd(), self._send)
        direct = settings["direct"] if not self._pod or self._pod.has_loopback else None
        self._relay = None if direct is None else Relay(self._loop, self._send, direct)

        def load_warm() -> None:
            environment.load_packages()
            warm.load()

        self._bare = ForkServer(self._loop, environment.load_packages)
        self._warm = ForkServer(self._loop, load_warm, warm.refresh)
        self._settings = settings
        self._loop.on_child_exit(self._reap)

        def announce() -> None:
            mounts = {path: _size_and_time(path) for path in settings["mounts"]}
            facts = {"kernel": self._kernel_id(), "mounts": mounts, "platform": platform()}
            self._send(wire.message("ready", **facts))
            self._idle()

        if settings["kernel"]:
            self._with_kernel(announce)
        else:
            self._bare.prepare()
            announce()

    def _idle(self) -> None:
        if self._kernel:
            self._check_limits_soon()
        if self._settings["warm"]:
            self._timers.append(self._loop.after(_IDLE_BEFORE_WARMING, self._warm.prepare))

    def _cancel_timers(self) -> None:
        while self._timers:
            self._timers.pop().cancel()

    def _with_kernel(self, action: Callable[[], None]) -> None:
        if self._kernel and self._kernel.alive:
            action()
            return
        if self._kernel:
            self._kernel.spare.close()
            processes.end_blocks()
        self._kernel = kernel = Kernel(self._bare, self._environment.scratch)

        def explain(exit_code: int) -> None:
            said: list[bytes] = []
            kernel.spare.on_output = lambda channel, data: said.append(data)
            kernel.spare.drain_output()
            reason = b"".join(said).decode(errors="replace").strip()[-500:]
            self._send(wire.message("failed", reason=reason or f"exit code {exit_code}"))

        def proceed() -> None:
            kernel.on_end = lambda code: None
            action()

        kernel.on_ready, kernel.on_end = proceed, explain

    def _run(self, request: Message) -> None:
        self._cancel_timers()
        self._dismiss_finished()
        self._stopped_by = None
        self._expects_more = request.get("expect_more", True)
        self._files.want(request.get("wanted"))
        if self._environment.packages_changed():
            self._bare.stop()
            self._warm.stop()
        if self._kernel and request["language"] == "python":
            self._with_kernel(lambda: self._watch(self._cell(request), request["timeout"]))
        else:
            self._watch(self._script(request), request["timeout"])

    def _cell(self, request: Message) -> Cell:
        assert self._kernel
        return Cell(self._loop, self._kernel, request, self._finish)

    def _script(self, request: Message) -> Script:
        # A module of the user's own could change how the libraries after it load.
        local = any(map(_is_in_work_dir, request["imports_first"] or ()))
        is_warm = self._settings["warm"] and request["imports_first"] is not None and not local
        # Python and node look for imports beside the script; a shell's `ls` should not list it.
        folder = self._environment.scratch if request["language"] == "sh" else os.getcwd()
        spared = processes.from_blocks() if self._kernel else set()
        return Script(self._warm if is_warm else self._bare, request, folder, spared, self._finish)

    def _watch(self, block: Script | Cell, timeout: float) -> None:
        self._block = block
        # The block is on its way meanwhile, and needs far longer than this to reach a limit.
        self._limits.passed()
        self._full_before = self._limits.full_disks()
        block.spare.on_output = self._send_output
        self._host.gather()
        self._keep_sending()
        self._timers.append(self._loop.after(_BRIEF, self._catch_up))
        self._timers.append(self._loop.after(timeout, lambda: self._stop("timeout")))
        self._check_limits_soon()

    def _catch_up(self) -> None:
        self._host.release()
        self._replace_spares()

    def _replace_spares(self) -> None:
        for server in (self._bare, self._warm) if self._expects_more else ():
            server.replace_spare()

    def _stop(self, reason: str) -> None:
        if self._stopped_by is None:
            self._stopped_by = reason
            if self._block:
                self._block.stop()
            elif self._kernel and self._kernel.is_starting:
                self._kernel.on_end = lambda code: None
                self._end_kernel()
                self._report_exit(0, reason)

    def _check_limits_soon(self) -> None:
        self._small_writes = 0
        self._timers.append(self._loop.after(_LIMIT_CHECK_INTERVAL, self._check_limits))

    def _check_limits(self) -> None:
        self._timers = [timer for timer in self._timers if timer.is_pending]
        self._check_limits_soon()
        limit = self._limits.passed()
        if limit and self._block:
            self._stop(limit)
            # An interrupt frees nothing, and where only a watchdog holds it, memory still grows.
            if isinstance(self._block, Cell) and self._limits.exceeded() == "memory":
                self._end_kernel()
        elif limit:
            self._end_kernel()

    def _end_kernel(self) -> None:
        if self._kernel:
            self._kernel.kill()
            processes.end_blocks()
            self._reap()

    def _finish(self, exit_code: int) -> None:
        assert self._block
        block, self._block = self._block, None
        self._cancel_timers()
        cause = self._limits.passed() or self._stopped_by
        filled = self._limits.full_disks() - self._full_before
        self._mend_or_quit()
        block.clean_up()
        self._reap()
        if self._kernel_id():
            # Left as it is, the kernel would fail the next block for what this one did.
            struck = isinstance(block, Script) and processes.is_struck(self._kernel_id())
            if struck or (cause and self._limits.exceeded()):
                self._end_kernel()
        if self._relay and not self._kernel:
            self._relay.drop_all()
        self._report_exit(exit_code, cause or ("disk" if filled else ""))
        if isinstance(block, Script):
            self._finished = block
            self._timers.append(self._loop.after(_RESULT_IN_FLIGHT, self._dismiss_finished))

    def _dismiss_finished(self) -> None:
        script, self._finished = self._finished, None
        if script:
            script.dismiss()

    def _mend_or_quit(self) -> None:
        """A guest that quits is replaced. One that limped on would fail every later block."""
        if processes.resource_limits() != self._resource_limits:
            sys.exit("A block lowered the guest's own limits.")
        if self._pod and self._pod.is_harmed():
            sys.exit("A block harmed the pod's doorman.")
        if not os.access(self._environment.scratch, os.W_OK):
            sys.exit("A block removed the guest's own files.")
        if not os.access(self._settings["work_dir"], os.R_OK | os.W_OK | os.X_OK):
            os.chmod(self._settings["work_dir"], 0o700)

    def _report_exit(self, exit_code: int, cause: str) -> None:
        self._send(wire.message("exited", code=exit_code, cause=cause, kernel=self._kernel_id()))
        self._send_changes()
        self._host.release()
        for server in (self._bare, self._warm):
            server.stop_if_harmed(self._resource_limits)
        self._replace_spares()
        self._idle()

    def _kernel_id(self) -> int:
        return (self._kernel and self._kernel.alive and self._kernel.spare.pid) or 0

    def _reap(self) -> None:
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG | os.WUNTRACED)
            except ChildProcessError:
                return
            if pid == 0:
                return
            for server in (self._bare, self._warm):
                if pid == server.pid:
                    server.stop()
            if self._kernel and pid == self._kernel.driver:
                self._kernel.kill()
            # With its fork server gone, a block's exit comes here.
            for owner in (self._block, self._kernel):
                if owner and pid == owner.spare.pid and not os.WIFSTOPPED(status):
                    owner.spare.report({"exited": processes.exit_code(status)})

    def _send_output(self, channel: int, data: bytes) -> None:
        for start in range(0, len(data), wire.CHUNK):
            self._send(wire.frame(wire.DATA, channel, data[start : start + wire.CHUNK]))
        self._keep_sending()
        if len(data) < wire.CHUNK // 8:
            self._small_writes += 1
            if self._small_writes > _FLOOD:
                time.sleep(_BREATHER)

    def _send_changes(self) -> None:
        self._outgoing = self._files.changes(self._settings["quota"])
        self._keep_sending()

    def _keep_sending(self) -> None:
        """Take output and files only as fast as the host reads them."""
        if self._block:
            self._block.spare.allow_output(wire.CHUNK * (len(self._host.backlog) < wire.CHUNK))
        # Writing calls back into this method, which must then find nothing to do.
        outgoing, self._outgoing = self._outgoing, None
        while outgoing and len(self._host.backlog) < wire.CHUNK:
            batch = bytearray()
            for frame in outgoing:
                batch += frame
                if len(batch) >= wire.CHUNK:
                    break
            else:
                outgoing = None
            self._send(bytes(batch))
        self._outgoing = outgoing


def _size_and_time(path: str) -> list[int]:
    if not os.access(path, os.R_OK):
        return []
    return [os.stat(path).st_size, os.stat(path).st_mtime_ns]


def _is_in_work_dir(module: str) -> bool:
    return os.path.exists(f"{module}.py") or os.path.exists(f"{module}/__init__.py")
