"""The host's pip, with the host's settings, asked for wheels that the guest can run.

What pip says stays on the host: it can hold the address and the login of an index.
"""

import asyncio
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from ..bridge import in_daemon_thread
from ..options import format_size
from .refusal import Refusal

_PLATFORM = re.compile(r"(3\.\d\d?\.\d\d?) ([a-z0-9_]{1,16}) (?:musl|glibc 2\.(\d\d)[.0-9]*)", re.A)
_VERSION = re.compile(r"[0-9][0-9a-z.!+]{0,80}")
_TIME = 600

# The host's settings choose the index. They must not change how pip talks, and nothing is
# installed on the host.
_PLAIN = {
    "PIP_QUIET": "0",
    "PIP_VERBOSE": "0",
    "PIP_NO_COLOR": "1",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_REQUIRE_VIRTUALENV": "0",
}

# pip has no limit on a download's size, and `preexec_fn` is not safe beside threads.
_WITH_FILE_LIMIT = """
import runpy, sys
size = int(sys.argv.pop(1))
if sys.platform != "win32":
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""


async def indexes_digest() -> str:
    """A name for where the host's pip looks. Raises Refusal."""
    succeeded, said = await _run(["-m", "pip", "config", "list"])
    if not succeeded:
        raise Refusal(403, "The host's pip does not start. Try `python -m pip config list`.")
    sources = re.findall(r"^\S*(?:index|index-url|find-links)=.*", said, re.MULTILINE)
    return hashlib.sha256("\n".join(sources).encode()).hexdigest()[:12]


class HostPip:
    """Its methods raise Refusal."""

    def __init__(self, platform: Mapping[str, object]) -> None:
        described = " ".join(str(platform.get(key)) for key in ("python", "machine", "libc"))
        if not (match := _PLATFORM.fullmatch(described)):
            raise Refusal(403, "Packages cannot be fetched for this sandbox's platform.")
        self._python, machine, glibc = match.groups()
        self._tags = _platform_tags(machine, glibc)

    async def identity(self) -> str:
        """A name for this platform and these indexes: another index may have other files."""
        return f"{self._python}-{self._tags[0]}-{await indexes_digest()}"

    async def versions(self, project: str) -> list[str]:
        command = ["-m", "pip", "index", "versions", project, *self._options()]
        _, said = await _run([*command, "--pre"])
        if "--pre cannot be used" in said:  # The host has its own rule on pre-releases.
            _, said = await _run(command)
        if found := re.search(r"^Available versions: (.*)", said, re.MULTILINE):
            return list(filter(_VERSION.fullmatch, found[1].strip().split(", ")))
        raise Refusal(
            404,
            f"The host's pip found no wheel of {project} for Python {self._python}. Check the name "
            "and the host's network. Packages that come only as source cannot be installed.",
        )

    async def download(self, project: str, version: str, folder: Path, largest: int) -> Path:
        """One wheel, without its dependencies: one of those could be a URL, which pip builds."""
        command = ["-c", _WITH_FILE_LIMIT, str(largest), "download", f"{project}==={version}"]
        command += ["--no-deps", "--no-cache-dir", f"--dest={folder}", *self._options()]
        succeeded, said = await _run(command, TMPDIR=str(folder))
        wheel = next(folder.glob("*.whl"), None) if succeeded else None
        if wheel and wheel.stat().st_size <= largest:  # Windows has no limit to stop it sooner.
            return wheel
        if wheel or "File too large" in said:
            raise Refusal(
                403,
                f"{project} {version} is larger than the sandbox's /tmp, which holds "
                f"{format_size(largest)}. Raise `memory`, which sizes it.",
            )
        raise Refusal(
            404,
            f"The host's pip could not download {project} {version}. Check the host's network, "
            "and whether its pip settings have constraints or require hashes.",
        )

    def _options(self) -> list[str]:
        platforms = (f"--platform={tag}" for tag in self._tags)
        return ["--only-binary=:all:", f"--python-version={self._python}", *platforms]


def _platform_tags(machine: str, glibc: str | None) -> list[str]:
    """Best first. pip adds the older manylinux names to that of 2014."""
    if glibc:
        systems = [*(f"manylinux_2_{minor}" for minor in range(int(glibc), 4, -1)), "manylinux2014"]
    else:
        systems = ["musllinux_1_2", "musllinux_1_1"]
    return [f"{system}_{machine}" for system in (*systems, "linux")]


async def _run(arguments: list[str], **variables: str) -> tuple[bool, str]:
    """Whether Python succeeded with these arguments, and all that it printed."""
    # Not asyncio's own: the loop that Jupyter chooses on Windows cannot start a process.
    process = subprocess.Popen(
        [sys.executable, "-P", *arguments],
        env={**os.environ, **_PLAIN, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    try:
        said, _ = await asyncio.wait_for(in_daemon_thread(process.communicate), _TIME)
    except TimeoutError:
        return False, ""
    finally:
        process.kill()
        process.wait()
    return process.returncode == 0, said.decode(errors="replace")
