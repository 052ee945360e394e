"""Many blocks over many sandboxes, with timeouts, floods, memory hogs and killed owners mixed in.

It passes if every result is its own block's, nothing is left behind, and the host stays small.
"""

import argparse
import asyncio
import os
import random
import resource
import shutil
import socket
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil  # type: ignore[import-untyped]

from sandloop import AsyncSandbox, SandloopError
from sandloop_executor.backends import docker, engine

MOST_MEMORY_MB = 150
KILL_EVERY, KERNEL_EVERY = 10, 8


@dataclass(frozen=True)
class Kind:
    """A block prints its token and writes it to a file. Then it runs `code`."""

    name: str
    share: int
    code: str
    status: str
    timeout: float = 120


KINDS = (
    Kind("plain", 85, "", "ok"),
    Kind("error", 5, "1 / 0", "error"),
    Kind("children", 4, "import subprocess; child = subprocess.Popen(['sleep', '600'])", "ok"),
    Kind("timeout", 2, "import time; time.sleep(600)", "timeout", timeout=1.5),
    Kind("flood", 2, "for _ in range(200): print('z' * 100_000)", "ok"),
    Kind("hog", 2, "import time; hog = b'x' * 2**30; time.sleep(60)", "out_of_memory"),
)

DOOMED_OWNER = """
import sys
from sandloop import Sandbox
Sandbox(backend=sys.argv[1]).run("echo; sleep 600", "sh", on_output=lambda _: print(flush=True))
"""


class Soak:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self._owners = {os.getpid()}
        self._orphans: list[psutil.Process] = []
        self._slots = asyncio.Semaphore(options.parallel)

    async def run(self) -> None:
        await asyncio.gather(*map(self._take_turn, range(self.options.sandboxes)))

    def leftovers(self, temporary: Path) -> list[str]:
        """Only what is this run's own: others may be using the machine and its engine."""
        processes = [*psutil.Process().children(recursive=True), *filter(_is_alive, self._orphans)]
        found = [f"process {process.pid}" for process in processes]
        found += [f"file {path}" for path in temporary.iterdir()]
        names = tuple(f"sandloop-{owner}-" for owner in self._owners)
        for parent, folders, _ in os.walk("/sys/fs/cgroup"):
            found += [f"cgroup {parent}/{name}" for name in folders if name.startswith(names)]
        for owner in self._owners if "docker" in self.options.backends else ():
            label = f"{docker.LABEL}={socket.gethostname()}:{owner}"
            containers = engine.connect().api.containers(all=True, filters={"label": label})
            found += [f"container {container['Id'][:12]}" for container in containers]
        return found

    async def _take_turn(self, number: int) -> None:
        backends = self.options.backends
        lap, backend = number // len(backends), backends[number % len(backends)]
        async with self._slots:
            try:
                await self._use_sandbox(number, backend, kernel=lap % KERNEL_EVERY == 1)
            except SandloopError as error:
                self.faults.append(f"sandbox {number} on {backend}: {error}")
            if lap % KILL_EVERY == 0:
                await self._kill_an_owner(backend)

    async def _use_sandbox(self, number: int, backend: str, kernel: bool) -> None:
        blocks = range(number, self.options.blocks, self.options.sandboxes)
        shares = [kind.share for kind in KINDS]
        kinds = random.Random(number).choices(KINDS, shares, k=len(blocks))
        async with AsyncSandbox(backend=backend, kernel=kernel, memory="320m") as box:
            for block, kind in zip(blocks, kinds, strict=True):
                await self._run_block(box, kind, token=f"block-{block}")
        self.counts[f"{backend} sandboxes"] += 1
        shutil.rmtree(box.work_dir, ignore_errors=True)

    async def _run_block(self, box: AsyncSandbox, kind: Kind, token: str) -> None:
        if kind.status == "timeout":
            await box.run("pass")  # A kernel that was lost starts now, and not on the clock.
        code = f"print({token!r}); print({token!r}, file=open({token!r}, 'w'))\n{kind.code}"
        result = await box.run(code, timeout=kind.timeout)
        self.counts[f"{kind.name} blocks"] += 1
        got = result.status, result.stdout.partition("\n")[0], result.files
        if got != (kind.status, token, [token]) or await box.get(token) != f"{token}\n".encode():
            self.faults.append(f"{token} ({kind.name}, {box.backend}): {got} {result.notes}")

    async def _kill_an_owner(self, backend: str) -> None:
        owner = await asyncio.create_subprocess_exec(
            sys.executable, "-c", DOOMED_OWNER, backend, stdout=asyncio.subprocess.PIPE
        )
        self._owners.add(owner.pid)
        assert owner.stdout
        if await owner.stdout.readline():
            self._orphans += psutil.Process(owner.pid).children(recursive=True)
            owner.kill()
            self.counts["killed owners"] += 1
        else:
            self.faults.append(f"an owner on {backend} ended by itself")
        await owner.communicate()


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def _descriptors(backends: list[str]) -> int:
    """Not counting the idle connections that the engine's client keeps for reuse."""
    if "docker" in backends:
        engine.connect().close()
    return int(psutil.Process().num_fds())


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/soak", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--blocks", type=int, default=5000, help="in all")
    parser.add_argument("--sandboxes", type=int, default=200, help="in all")
    parser.add_argument("--parallel", type=int, default=8, help="sandboxes at a time")
    backends = ["docker", "native"]
    parser.add_argument("--backends", nargs="+", choices=backends, default=backends, help="in turn")
    return parser.parse_args()


def main() -> int:
    options = _parse_options()
    soak = Soak(options)
    with tempfile.TemporaryDirectory() as temporary, tempfile.TemporaryDirectory() as home:
        os.environ.update(TMPDIR=temporary, SANDLOOP_HOME=home)
        tempfile.tempdir = temporary
        descriptors, began = _descriptors(options.backends), time.monotonic()
        asyncio.run(soak.run())
        seconds = time.monotonic() - began
        time.sleep(2)  # What the sandbox of a killed owner is allowed.
        left = soak.leftovers(Path(temporary))
        left += ["descriptor"] * (_descriptors(options.backends) - descriptors)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(", ".join(f"{count} {name}" for name, count in sorted(soak.counts.items())))
    print(f"{seconds:.0f} s; peak host memory {peak:.0f} MB of the {MOST_MEMORY_MB} MB allowed")
    print(f"{len(soak.faults)} wrong or lost results", *soak.faults, sep="\n  ")
    print(f"{len(left)} things left behind", *left, sep="\n  ")
    return 1 if soak.faults or left or peak >= MOST_MEMORY_MB else 0


if __name__ == "__main__":
    sys.exit(main())
