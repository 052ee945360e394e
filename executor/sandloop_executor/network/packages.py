"""A package index for the sandbox's pip, filled by the host's pip.

The resolver runs inside. The host only lists one project's versions or fetches one wheel, by a
validated name and with no dependencies, so nothing that a package holds is ever built or run here.
"""

import asyncio
import os
import re
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..guest.wire import CHUNK
from ..home import sandloop_home
from .connection import Connection
from .refusal import Refusal

_PROJECT = r"(?P<project>[a-z0-9](?:[a-z0-9-]{0,98}[a-z0-9])?)"
_VERSION = r"[0-9][0-9a-z.!]{0,40}(?:\+[0-9a-z.]{1,40})?"
_LISTING = re.compile(rf"/simple/{_PROJECT}/")
_WHEEL = re.compile(rf"/simple/{_PROJECT}/\w+-(?P<version>{_VERSION})-py3-none-any\.whl")

_LISTING_LIFE = 600
_PIP_TIME = 600
_MAX_PIPS = 4

_pips_running = 0


async def serve(path: str, client: Connection, allowed: bool, guest: Mapping[str, Any]) -> None:
    if not allowed:
        raise Refusal(
            403, "Packages cannot be installed. To allow it, pass --install (install=True)."
        )
    path = path.replace("%2B", "+").replace("%21", "!")
    if asked := _LISTING.fullmatch(path):
        page = await _listing(asked["project"], guest)
        await client.write(_head("text/html", len(page)) + page)
    elif asked := _WHEEL.fullmatch(path):
        with (await _wheel(asked["project"], asked["version"], guest)).open("rb") as wheel:
            await client.write(_head("application/zip", os.fstat(wheel.fileno()).st_size))
            while data := wheel.read(CHUNK):
                await client.write(data)
    else:
        raise Refusal(404, "Not found")


async def _listing(project: str, guest: Mapping[str, Any]) -> bytes:
    """Each version is offered as a wheel for any platform; which one it is comes out later."""
    cached = _cache(guest) / project / "versions"
    if not cached.exists() or time.time() - cached.stat().st_mtime > _LISTING_LIFE:
        said = await _pip(["index", "versions", "--pre", project], project, guest)
        found = re.search(r"^Available versions: (.*)$", said, re.MULTILINE)
        cached.parent.mkdir(parents=True, exist_ok=True)
        fresh = cached.with_suffix(f".{os.urandom(4).hex()}")
        fresh.write_text(found[1] if found else "")
        fresh.replace(cached)
    versions = filter(re.compile(_VERSION).fullmatch, cached.read_text().strip().split(", "))
    names = (f"{project.replace('-', '_')}-{version}-py3-none-any.whl" for version in versions)
    return ("<!DOCTYPE html>" + "".join(f'<a href="{name}">{name}</a>' for name in names)).encode()


async def _wheel(project: str, version: str, guest: Mapping[str, Any]) -> Path:
    cached = _cache(guest) / project / f"{version}.whl"
    if not cached.exists():
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
            wanted = f"{project}==={version}"
            await _pip(["download", "--no-deps", "--dest", folder, wanted], project, guest)
            next(Path(folder).glob("*.whl")).replace(cached)
    return cached


async def _pip(arguments: list[str], project: str, guest: Mapping[str, Any]) -> str:
    global _pips_running
    python, platforms = _tags(guest)
    options = ["--only-binary=:all:", "--no-input", "--disable-pip-version-check"]
    options += [f"--python-version={python}", *(f"--platform={tag}" for tag in platforms)]
    while _pips_running >= _MAX_PIPS:  # A semaphore would belong to one event loop.
        await asyncio.sleep(0.05)
    _pips_running += 1
    try:
        code, said = await _run([sys.executable, "-P", "-m", "pip", *arguments, *options])
    finally:
        _pips_running -= 1
    if code == 0:
        return said
    # pip's own words stay on the host: they can hold the address and the login of its index.
    raise Refusal(
        410,
        f"The host's pip got no wheel of {project} for Python {python}. Check the name and the "
        "host's network. Packages that come only as source cannot be installed.",
    )


async def _run(command: list[str]) -> tuple[int | None, str]:
    pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        *command, stdin=nothing, stdout=pipe, stderr=nothing, cwd=os.path.dirname(__file__)
    )
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PIP_TIME):
                said, _ = await process.communicate()
            return process.returncode, said.decode(errors="replace")
        return None, ""
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


def _tags(guest: Mapping[str, Any]) -> tuple[str, list[str]]:
    """The guest's Python version, and the platform tags that it can run, best first."""
    described = " ".join(str(guest.get(key)) for key in ("python", "machine", "libc"))
    match = re.fullmatch(r"(3\.\d\d?) ([a-z0-9_]{1,16}) (?:musl|glibc 2\.(\d\d))", described)
    if not match:
        raise Refusal(403, "Packages cannot be fetched for this sandbox's platform.")
    python, machine, glibc = match.groups()
    if glibc is None:
        return python, [f"musllinux_1_{minor}_{machine}" for minor in (2, 1)]
    tags = [f"manylinux_2_{minor}_{machine}" for minor in range(int(glibc), 4, -1)]
    return python, [*tags, f"manylinux2014_{machine}"]


def _cache(guest: Mapping[str, Any]) -> Path:
    python, platforms = _tags(guest)
    return sandloop_home() / "wheels" / f"{python}-{platforms[0]}"


def _head(kind: str, size: int) -> bytes:
    lines = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {size}\r\n"
    return f"{lines}Connection: close\r\n\r\n".encode()
