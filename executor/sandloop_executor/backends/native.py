"""bubblewrap and a seccomp filter around this Python environment, which it shows read-only."""

import math
import os
import random
import shutil
import site
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from ..errors import SandboxError
from ..parcel import python_arguments
from . import cgroups, seccomp
from .link import HOSTS_FILE, NOBODY, Launch, Link, Place
from .process import ProcessLink

_SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /etc/alternatives /etc/fonts /etc/ld.so.cache
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/pki/tls/certs /etc/pki/ca-trust
    /etc/ca-certificates /etc/mime.types /etc/matplotlibrc /var/cache/fontconfig
    /sys/devices/system/cpu
"""
# Not the whole prefix: that may be a project or a home folder.
_OF_A_PREFIX = "bin lib lib64 include share/zoneinfo share/terminfo ssl pyvenv.cfg"
_FILES = {
    "/etc/passwd": f"nobody:x:{NOBODY}:{NOBODY}::/tmp/.sandloop/home:/bin/sh\n",
    "/etc/group": f"nogroup:x:{NOBODY}:\n",
    "/etc/hosts": HOSTS_FILE.read_text(),
}

# The shell stays outside the cgroup, so that it can remove it even if the owner was killed.
_IN_CGROUP = """
entrance=$1 count=$2; shift 2
(while [ $((count -= 1)) -ge 0 ]; do echo 0 > "$1/$entrance" || exit; shift; done; exec "$@")
words=$#
for word; do [ $((count -= 1)) -ge 0 ] && set -- "$@" "$word"; done
shift "$words"; exec rmdir "$@"
"""


class NativeLink(ProcessLink):
    backend = "native"

    def __init__(self, cgroup: cgroups.Cgroup | None) -> None:
        super().__init__(Place("cgroup" if cgroup else "watchdog"))
        self._cgroup = cgroup

    async def _remove(self) -> None:
        await super()._remove()
        if self._cgroup:
            await self._cgroup.remove_once_empty()

    def explain_failed_start(self, symptom: str) -> str:
        if "bwrap:" not in self.last_words:
            return f"The native sandbox did not start: {self.last_words or symptom}"
        return (
            f"The native sandbox did not start: {self.last_words}\nIt needs bubblewrap 0.7 or "
            "newer, and a system that lets this user create namespaces. Otherwise use Docker."
        )


async def start(launch: Launch) -> Link:
    if sys.platform != "linux":
        raise SandboxError("The native backend needs Linux. Install Docker or Podman.")
    settings = launch.settings
    bwrap = _find("bwrap", "bubblewrap")
    become_nobody, isolate_user = _unprivileged()
    seccomp.check_machine()
    cgroup = cgroups.create(settings)
    link = NativeLink(cgroup)
    with ExitStack() as cleanup:
        fds: list[int] = []

        def passed(data: bytes) -> str:
            readable, writable = os.pipe()
            cleanup.callback(os.close, readable)
            with open(writable, "wb") as pipe:
                pipe.write(data)
            fds.append(readable)
            return str(readable)

        command = [bwrap, *isolate_user, "--as-pid-1", "--hostname", "localhost"]
        command += [f"--unshare-{kind}" for kind in ("ipc", "pid", "net", "uts", "cgroup-try")]
        command += ["--seccomp", passed(seccomp.program(under_watchdog=cgroup is None))]
        command += _file_system(launch, link.place, cgroup)
        for path, text in _FILES.items():
            command += ["--perms", "0644", "--file", passed(text.encode()), path]
        command += ["--remount-ro", "/dev", "--remount-ro", "/"]
        command += ["--", *become_nobody, sys.executable, *python_arguments()]
        env = link.place.environment(settings) | _python_variables()
        await link.spawn([*_confined(cgroup, settings.cpus), *command], env, fds)
    return link


def _find(program: str, package: str) -> str:
    if path := shutil.which(program):
        return path
    raise SandboxError(
        f"The native backend needs {program}. Install it, as with `sudo apt install {package}`."
    )


def _unprivileged() -> tuple[list[str], list[str]]:
    """The command that drops privileges inside, and bubblewrap's options to go with it."""
    if os.geteuid() != 0:
        return [], ["--unshare-user", "--uid", str(NOBODY), "--gid", str(NOBODY)]
    # A user namespace would only rename root: the kernel would still see the host's uid 0.
    drop = [_find("setpriv", "util-linux"), f"--reuid={NOBODY}", f"--regid={NOBODY}"]
    drop += ["--clear-groups", "--inh-caps=-all", "--bounding-set=-all"]
    keep = [word for cap in ("SETUID", "SETGID", "SETPCAP") for word in ("--cap-add", f"CAP_{cap}")]
    return drop, ["--cap-drop", "ALL", *keep]


def _confined(cgroup: cgroups.Cgroup | None, cpus: float) -> list[str]:
    """The start of a command that runs the rest within the limits."""
    if cgroup:
        folders = [str(folder) for folder in cgroup.folders.values()]
        return ["/bin/sh", "-c", _IN_CGROUP, "sh", cgroup.entrance, str(len(folders)), *folders]
    available = sorted(os.sched_getaffinity(0))
    chosen = random.SystemRandom().sample(available, min(math.ceil(cpus), len(available)))
    return [_find("taskset", "util-linux"), "--cpu-list", ",".join(map(str, chosen))]


def _file_system(launch: Launch, place: Place, cgroup: cgroups.Cgroup | None) -> Iterator[str]:
    yield from ("--proc", "/proc", "--dev", "/dev")
    for path, size in zip(place.disks, launch.settings.disk_sizes, strict=True):
        yield from ("--perms", "1777", "--size", str(size), "--tmpfs", path)
    yield from _installation()
    for target, source in {**launch.mounts, **(cgroup.folders if cgroup else {})}.items():
        yield from ("--dir", os.path.dirname(target), "--ro-bind-try", str(source), target)


@cache
def _installation() -> tuple[str, ...]:
    """Options that show the system's programs and this Python, and nothing else of the host."""
    prefixes = {sys.prefix, sys.base_prefix, sys.exec_prefix, sys.base_exec_prefix}
    paths = {os.path.join(prefix, part) for prefix in prefixes for part in _OF_A_PREFIX.split()}
    program = os.path.realpath(sys.executable)
    paths.update(_SYSTEM.split(), _user_packages(), [program])
    options: list[str] = []
    shown: list[str] = []

    def is_shown(path: str) -> bool:
        return any(f"{path}/".startswith(f"{folder}/") for folder in shown)

    for path in sorted(filter(os.path.exists, paths)):
        if not is_shown(path):
            shown.append(path)
            options += ["--dir", os.path.dirname(path), "--ro-bind", path, path]
    # The way to the program may lead through a folder such as ~/.local/bin. Only the link is shown.
    hop = sys.executable
    while is_shown(hop) and os.path.islink(hop):
        hop = os.path.normpath(os.path.join(os.path.dirname(hop), os.readlink(hop)))
    if not is_shown(hop):
        options += ["--dir", os.path.dirname(hop), "--symlink", program, hop]
    if sys.version_info >= (3, 15):  # It complains, at each start, of every one that is missing.
        for folder in filter(lambda it: not is_shown(it), _editable_folders()):
            options += ["--dir", folder]
    return tuple(options)


def _editable_folders() -> Iterator[str]:
    """Those that `.pth` files put on the path. They are projects, so the sandbox has them empty."""
    for packages in map(Path, [*site.getsitepackages(), *_user_packages()]):
        for file in packages.glob("*.pth"):
            lines = file.read_text("utf-8-sig", "replace").splitlines()
            yield from {os.path.abspath(packages / it.strip()) for it in lines} & {*sys.path}


def _user_packages() -> list[str]:
    return [path for path in sys.path if path == site.USER_SITE]


def _python_variables() -> dict[str, str]:
    path = {"PATH": f"{os.path.dirname(sys.executable)}:/usr/local/bin:/usr/bin:/bin"}
    return path | dict.fromkeys(["PYTHONUSERBASE"] if _user_packages() else [], str(site.USER_BASE))
