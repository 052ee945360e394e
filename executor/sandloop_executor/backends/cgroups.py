"""A cgroup for one native sandbox, where this user may make one."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..options import Settings

_ROOT = Path("/sys/fs/cgroup")
_PERIOD = 100_000


@dataclass(slots=True)
class Cgroup:
    folders: dict[str, Path] = field(default_factory=dict)
    """Each under the path at which a container would see it."""
    entrance: str = "cgroup.procs"
    """The file in each folder to which a process writes 0 to join."""

    def remove(self) -> None:
        for folder in self.folders.values():
            with suppress(OSError):
                folder.rmdir()

    async def remove_once_empty(self) -> None:
        """Processes that were killed keep a cgroup busy until their memory has been freed."""
        for _ in range(500):
            self.remove()
            if not any(folder.exists() for folder in self.folders.values()):
                return
            await asyncio.sleep(0.01)


def create(settings: Settings) -> Cgroup | None:
    """None unless every limit could be set."""
    cgroup = Cgroup()
    name = f"sandloop-{os.getpid()}-{os.urandom(4).hex()}"
    try:
        lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
        own = {kind: path.lstrip("/") for _, kinds, path in lines for kind in kinds.split(",")}
        (_create_v1 if "memory" in own else _create_v2)(cgroup, own, name, settings)
    except (OSError, KeyError):
        cgroup.remove()
        return None
    return cgroup


def _create_v1(cgroup: Cgroup, own: dict[str, str], name: str, settings: Settings) -> None:
    # Moving a single thread needs no global lock, which saves some 20 ms.
    cgroup.entrance = "tasks"
    limits: dict[str, dict[str, object]] = {
        "memory": {"memory.limit_in_bytes": settings.memory, "memory.swappiness": 0},
        "pids": {"pids.max": settings.processes},
        "cpu": {"cpu.cfs_quota_us": round(settings.cpus * _PERIOD)},
    }
    for kind, values in limits.items():
        _make(cgroup, f"{_ROOT}/{kind}", _ROOT / kind / own[kind] / name, values)


def _create_v2(cgroup: Cgroup, own: dict[str, str], name: str, settings: Settings) -> None:
    limits = {
        "memory.max": settings.memory,
        "memory.swap.max": 0,
        "pids.max": settings.processes,
        "cpu.max": f"{round(settings.cpus * _PERIOD)} {_PERIOD}",
    }
    # A cgroup that holds processes can give no limits to children, so the new one is a sibling.
    parent = _ROOT / Path(own[""]).parent
    if not os.access(parent / "cgroup.procs", os.W_OK):
        raise PermissionError(parent)
    _make(cgroup, str(_ROOT), parent / name, limits)


def _make(cgroup: Cgroup, seen_at: str, folder: Path, values: dict[str, object]) -> None:
    folder.mkdir()
    cgroup.folders[seen_at] = folder
    for name, value in values.items():
        with open(folder / name, "r+") as file:
            file.write(str(value))
