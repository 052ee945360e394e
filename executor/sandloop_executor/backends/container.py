"""What the Docker engine is asked to create."""

import os
import socket
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .. import parcel
from .link import HOSTS_FILE, NOBODY, Launch, Place

LABEL = "sandloop.sandbox"
"""On every container. Its value is the owner, as HOSTNAME:PID."""

Config = dict[str, Any]


def configurations(
    launch: Launch, place: Place, image: str, volumes: list[str], is_podman: bool
) -> Iterator[Config]:
    """Equally safe ones, fastest first. All but the last need an engine that sees this machine."""
    config = _hardened(launch, place, image, _disks(launch, place, volumes, is_podman))
    if place.can_mount and _can_lend_hosts_file():
        # Setting up even the network `none` is half of a start. Without it, the container still
        # has a namespace with loopback alone, and lacks only the file that names `localhost`.
        mounts = {**launch.mounts, "/etc/hosts": HOSTS_FILE}
        yield _with_mounts(config, mounts) | {"NetworkDisabled": True}
    if place.can_mount and launch.mounts:
        yield _with_mounts(config, launch.mounts)
    yield config


def _can_lend_hosts_file() -> bool:
    has_selinux = os.path.exists("/sys/fs/selinux/enforce")
    return sys.platform == "linux" and not has_selinux and bool(HOSTS_FILE.stat().st_mode & 0o004)


def _with_mounts(config: Config, files: Mapping[str, Path]) -> Config:
    mounts = [
        {"Type": "bind", "Source": str(source), "Target": target, "ReadOnly": True}
        for target, source in files.items()
    ]
    return config | {"HostConfig": config["HostConfig"] | {"Mounts": mounts}}


def _disks(launch: Launch, place: Place, volumes: list[str], is_podman: bool) -> dict[str, str]:
    """The options of each tmpfs, by its path."""
    # Owned by the guest, because runc gives a mount the mode of the image's folder beneath it.
    closed, owned = "ro", f"uid={NOBODY},gid={NOBODY}"
    if is_podman:
        # It spells the owner another way, fills a tmpfs from the image, and adds two of its own.
        closed, owned = "ro,notmpcopyup", "U,notmpcopyup"
        volumes = [*volumes, "/run", "/var/tmp"]
    # A volume that an image declares would be writable disk with no limit.
    return {path.rstrip("/"): closed for path in volumes} | {
        path: f"rw,exec,nosuid,nodev,mode=1777,{owned},size={size}"
        for path, size in zip(place.disks, launch.settings.disk_sizes, strict=True)
    }


def _hardened(launch: Launch, place: Place, image: str, disks: dict[str, str]) -> Config:
    settings = launch.settings
    host_config: dict[str, object] = {
        "AutoRemove": True,
        "LogConfig": {"Type": "none"},  # The default would copy the whole stream to disk.
        "NetworkMode": "none",
        "ReadonlyRootfs": True,
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "IpcMode": "none",
        "Init": False,
        "Memory": settings.memory,
        "MemorySwap": settings.memory,
        "CpuPeriod": 100_000,
        "CpuQuota": round(settings.cpus * 100_000),
        "PidsLimit": settings.processes,
        "Ulimits": [{"Name": "core", "Soft": 0, "Hard": 0}],
        "Runtime": settings.runtime or "",
        "Tmpfs": disks,
    }
    return {
        "Image": image,
        "Entrypoint": ["python3", *parcel.python_arguments()],
        "Cmd": [],
        "Env": [f"{name}={value}" for name, value in place.environment(settings).items()],
        "User": f"{NOBODY}:{NOBODY}",
        "Hostname": "localhost",
        "WorkingDir": "/",
        "Labels": {LABEL: f"{socket.gethostname()}:{os.getpid()}"},
        "Healthcheck": {"Test": ["NONE"]},
        "OpenStdin": True,
        "StdinOnce": True,
        "HostConfig": host_config,
    }
