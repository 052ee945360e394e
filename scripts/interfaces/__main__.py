"""Prints a Markdown table of medians. The model answers at once, so all the time is Sandloop's."""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir

import psutil
from tests.rig.model_server import ModelServer

from .clients import serving
from .works import WORKS, reply

SAMPLES = 3
IDLE = 15
"""In percent of the machine."""


def seconds(work: Callable[[], object] | None) -> str:
    if work is None:
        return ""
    times = []
    for _ in range(SAMPLES):
        while psutil.cpu_percent(0.2) > IDLE:  # The server may be refilling its pool.
            pass
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return f"{statistics.median(times):.2f}"


def main(wanted: list[str]) -> None:
    with tempfile.TemporaryDirectory() as home, ModelServer([reply]) as model:
        os.environ.update(SANDLOOP_HOME=home, OPENAI_BASE_URL=model.base_url)
        os.environ.update(OPENAI_MODEL="scripted", OPENAI_API_KEY="none")
        with serving() as http:
            print("| Work | Size | Python, s | Command, s | HTTP, s |\n|---|--:|--:|--:|--:|")
            for name, (work, usual) in WORKS.items():
                for size in (usual, usual * 10) if any(it in name for it in wanted) else ():
                    with tempfile.TemporaryDirectory() as folder, chdir(folder):
                        cells = " | ".join(map(seconds, work(size, http)))
                    print(f"| {name} | {size:,} | {cells} |", flush=True)


main(sys.argv[1:] or [""])
