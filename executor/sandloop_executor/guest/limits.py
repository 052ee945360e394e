"""Telling which limit a block ran into, and holding the limits where no cgroup does."""

from __future__ import annotations

import os
import resource
from contextlib import suppress

from . import processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wire import Message

# cgroup v2, then v1.
_OOM_KILLS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")
_REFUSED_FORKS = ("/sys/fs/cgroup/pids.events", "/sys/fs/cgroup/pids/pids.events")

_GUEST_TASKS = 12
"""The most processes and threads that the guest itself has at one time."""


class Limits:
    """Limits that are not held at all, as on the host backend."""

    def passed(self) -> str | None:
        """`memory` or `processes`, if that limit has been passed since the last call."""
        return None

    def exceeded(self) -> str | None:
        """The limit that the blocks' processes are at or over right now."""
        return None

    def full_disks(self) -> set[str]:
        return set()


class _HeldLimits(Limits):
    def __init__(self, settings: Message) -> None:
        self._disks: list[str] = settings["disks"]
        self._tasks: int = settings["processes"]

    def _has_too_many_tasks(self, stats: dict[int, list[bytes]]) -> bool:
        return sum(int(fields[17]) for fields in stats.values()) > self._tasks - _GUEST_TASKS

    def _hold_tasks(self) -> None:
        with suppress(ValueError):  # The caller's own limit is lower still.
            resource.setrlimit(resource.RLIMIT_NPROC, (self._tasks, self._tasks))

    def full_disks(self) -> set[str]:
        return {disk for disk in self._disks if not os.statvfs(disk).f_bavail}


class CgroupLimits(_HeldLimits):
    """The kernel holds the limits, and counts each time that it had to."""

    def __init__(self, settings: Message) -> None:
        super().__init__(settings)
        self._counters = {
            "memory": _Counter(_OOM_KILLS, b"oom_kill"),
            "processes": _Counter(_REFUSED_FORKS, b"max"),
        }

    def passed(self) -> str | None:
        risen = [limit for limit, counter in self._counters.items() if counter.has_risen()]
        return risen[0] if risen else None

    def exceeded(self) -> str | None:
        return "processes" if self._has_too_many_tasks(_block_stats()) else None


class PodLimits(CgroupLimits):
    """A pod cannot ask for a limit on processes, so that is put on its user, who has no others."""

    def __init__(self, settings: Message) -> None:
        super().__init__(settings)
        self._hold_tasks()

    def passed(self) -> str | None:
        return super().passed() or self.exceeded()


class WatchedLimits(_HeldLimits):
    """The supervisor measures the blocks' processes each time it is asked."""

    def __init__(self, settings: Message) -> None:
        super().__init__(settings)
        self._memory: int = settings["memory"]
        self._hold_tasks()

    def passed(self) -> str | None:
        return self.exceeded()

    def exceeded(self) -> str | None:
        stats = _block_stats()
        if self._has_too_many_tasks(stats):
            return "processes"
        room = self._memory - sum(map(_bytes_used, self._disks))
        resident = {pid: int(fields[21]) * resource.getpagesize() for pid, fields in stats.items()}
        # Resident sizes count shared pages many times, but are far cheaper to read.
        if sum(resident.values()) > room and sum(map(_own_share, resident.items())) > room:
            return "memory"
        return None


def limits_for(settings: Message) -> Limits:
    held = {"cgroup": CgroupLimits, "pod": PodLimits, "watchdog": WatchedLimits}
    return held[settings["held_by"]](settings) if settings["held_by"] in held else Limits()


class _Counter:
    def __init__(self, paths: tuple[str, ...], key: bytes) -> None:
        self._key = key
        self._fds = [os.open(path, os.O_RDONLY) for path in paths if os.path.exists(path)]
        self._seen = self._read()

    def has_risen(self) -> bool:
        before, self._seen = self._seen, self._read()
        return self._seen > before

    def _read(self) -> int:
        words = [word for fd in self._fds for word in os.pread(fd, 4096, 0).split()]
        return int(words[words.index(self._key) + 1]) if self._key in words else 0


def _block_stats() -> dict[int, list[bytes]]:
    return {pid: stat for pid in processes.from_blocks() if (stat := processes.stat_fields(pid))}


def _bytes_used(disk: str) -> int:
    usage = os.statvfs(disk)
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize


def _own_share(process: tuple[int, int]) -> int:
    pid, resident = process
    with suppress(OSError, ValueError), open(f"/proc/{pid}/smaps_rollup", "rb") as file:
        words = file.read().split()
        return int(words[words.index(b"Pss:") + 1]) * 1024
    return resident
