"""Finding and ending the processes that blocks start.

A block leaves the guest's session before it runs, and no process can enter another's session. So
everything below the supervisor that is in another session came from a block.
"""

from __future__ import annotations

import ctypes
import os
import resource
import signal
import sys
import time
from collections.abc import Collection
from contextlib import suppress

LINUX = sys.platform == "linux"
libc = ctypes.CDLL(None)

outsiders: set[int] = set()
"""Processes in other sessions that are the backend's, and no block's."""

_OOM_SCORE = "/proc/self/oom_score_adj"
_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_RESOURCES = range(resource.RLIMIT_AS + 1)
_HARMLESS_SIGNALS = 1 << signal.SIGCHLD - 1 | 1 << signal.SIGCONT - 1


def take_charge() -> None:
    """Adopt orphans, and keep blocks out of this process's memory and descriptors."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if LINUX:
        libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
        libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def leave_the_guest() -> None:
    """Make this process an ordinary one, and the first to go when memory runs out."""
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if LINUX:
        libc.prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0)
        with suppress(OSError), open(_OOM_SCORE, "wb", buffering=0) as score:
            score.write(b"1000")


def rehearse() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError), open(_OOM_SCORE, "rb", buffering=0):
        libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)


def send(pid: int, signum: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, signum)


def exit_code(wait_status: int) -> int:
    """As a shell reports it: 128 plus the signal for a process that was killed."""
    code = os.waitstatus_to_exitcode(wait_status)
    return 128 - code if code < 0 else code


def stat_fields(pid: int) -> list[bytes]:
    """The fields of /proc/PID/stat from the state on, or none if the process is gone."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            return file.read().rpartition(b")")[2].split()
    except OSError:
        return []


def resource_limits(pid: int = 0) -> list[tuple[int, int]]:
    """Any process can lower these for any other of the same user, and there is no way back."""
    if sys.platform == "linux":
        with suppress(OSError):
            return [resource.prlimit(pid, kind) for kind in _RESOURCES]
    return []


def is_struck(pid: int) -> bool:
    """Whether a process is dead or stopped, or will be when it next gets to run."""
    try:
        with open(f"/proc/{pid}/status", "rb", buffering=0) as file:
            status = file.read(4096)
    except OSError:
        return LINUX
    pending = status.partition(b"\nShdPnd:\t")[2][:16] or b"0"
    state = status.partition(b"\nState:\t")[2][:1]
    return state in (b"Z", b"T") or bool(int(pending, 16) & ~_HARMLESS_SIGNALS)


def from_blocks() -> set[int]:
    found = set()
    own_pid, own_session = os.getpid(), os.getsid(0)
    for name in os.listdir("/proc") if LINUX else ():
        if name.isdigit():
            pid = int(name)
            with suppress(ProcessLookupError, PermissionError):
                if os.getsid(pid) != own_session and (own_pid == 1 or _descends(pid, own_pid)):
                    found.add(pid)
    return found - outsiders


def end_blocks(spared: Collection[int] = ()) -> None:
    """Kill every process from a block but the spared, and wait until they are dead.

    Nothing is reaped meanwhile. The dead keep their places under the process limit, so even a
    fork bomb runs out of new processes.
    """
    killed: set[int] = set()
    while alive := from_blocks().difference(killed, spared):
        for pid in alive:
            send(pid, signal.SIGKILL)
        killed |= alive
    give_up = time.monotonic() + 2
    for pid in killed:
        while stat_fields(pid)[:1] not in ([], [b"Z"]) and time.monotonic() < give_up:
            time.sleep(0.0005)


def _descends(pid: int, ancestor: int) -> bool:
    # A parent that ends during the walk breaks the chain; by the second walk it is mended.
    for _ in range(2):
        step = pid
        while step != ancestor and (fields := stat_fields(step)):
            step = int(fields[1])
        if step in (ancestor, 0):
            break
    return step == ancestor
