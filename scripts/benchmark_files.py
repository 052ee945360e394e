"""Prints a Markdown table of what keeping the work directory in step costs.

Each figure is taken in a process of its own, so that the peak memory is that work's alone.
"""

import os
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from sandloop import Sandbox

MB = 1_000_000
BLOCKS = 50

Work = Callable[[str, Path], float]
"""Takes a backend and an empty work directory, and returns seconds."""


def timed(box: Sandbox, code: str, prints: object, files: int = 0) -> float:
    began = time.perf_counter()
    result = box.run(code)
    seconds = time.perf_counter() - began
    if (result.status, result.output, len(result.files)) != ("ok", f"{prints}\n", files):
        sys.exit(f"The block did not do its work:\n{result}")
    return seconds


def settle(box: Sandbox) -> None:
    """Wait for the warm interpreter, which would otherwise load during the measurement."""
    timed(box, "import numpy; print(1)", 1)


def write_small_files(folder: Path, count: int) -> None:
    for number in range(count):
        (folder / f"{number}.txt").write_bytes(bytes(100))


def print_among(count: int, backend: str, folder: Path) -> float:
    write_small_files(folder, count)
    with Sandbox(backend=backend, work_dir=folder) as box:
        settle(box)
        return statistics.median(timed(box, "print(1)", 1) for _ in range(BLOCKS))


def small_files_in(count: int, backend: str, folder: Path) -> float:
    with Sandbox(backend=backend, work_dir=folder) as box:
        settle(box)
        write_small_files(folder, count)
        return timed(box, "import os; print(len(os.listdir()) - 1)", count)


def small_files_out(count: int, backend: str, folder: Path) -> float:
    code = f"for n in range({count}): open(f'{{n}}.txt', 'wb').write(bytes(100))\nprint(1)"
    with Sandbox(backend=backend, work_dir=folder) as box:
        settle(box)
        return timed(box, code, 1, files=count)


def large_input(megabytes: int, backend: str, folder: Path, *, mounted: bool) -> float:
    """A mounted input's time includes starting the sandbox, since that is when it is mounted."""
    code = "import os; print(os.path.getsize('input'), os.path.islink('input'))"
    box = Sandbox(backend=backend, work_dir=folder)
    try:
        if not mounted:
            settle(box)  # What comes after the first block is streamed.
        with open(folder / "input", "wb") as file:
            file.writelines([os.urandom(MB)] * megabytes)
            os.fsync(file)
        (folder / "input").chmod(0o644)
        return timed(box, code, f"{megabytes * MB} {mounted}")
    finally:
        box.close()


def large_result(megabytes: int, backend: str, folder: Path) -> float:
    code = f"import os; open('out', 'wb').writelines([os.urandom({MB})] * {megabytes}); print(1)"
    with Sandbox(backend=backend, work_dir=folder) as box:
        settle(box)
        return timed(box, code, 1, files=1)


WORKS: dict[str, Work] = {
    "`print` with 10 files (median)": partial(print_among, 10),
    "`print` with 1,000 files (median)": partial(print_among, 1_000),
    "`print` with 10,000 files (median)": partial(print_among, 10_000),
    "10,000 small files in": partial(small_files_in, 10_000),
    "10,000 small files written and out": partial(small_files_out, 10_000),
    "1 GB in, mounted (with the start)": partial(large_input, 1_000, mounted=True),
    "1 GB in, streamed": partial(large_input, 1_000, mounted=False),
    "500 MB written and out": partial(large_result, 500),
}


def measure(work: Work, backend: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        seconds = work(backend, Path(folder))
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms | {peak / MB:.0f} MB"


def main(backends: list[str]) -> None:
    print("| Work |", *(f"{backend} | host's peak RSS |" for backend in backends))
    print("|---|" + "--:|--:|" * len(backends))
    with ProcessPoolExecutor(max_workers=1, max_tasks_per_child=1) as processes:
        for name, work in WORKS.items():
            cells = processes.map(partial(measure, work), backends)
            print(f"| {name} |", *(f"{cell} |" for cell in cells), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["docker", "native"])
