"""What is timed. Each piece of work is an endless generator of samples, in seconds."""

import itertools
import subprocess
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from time import perf_counter

from bench import blocks
from bench.adapters import Box, OpenBox, load_adapter
from bench.blocks import Block

Samples = Generator[float, None, None]
_numbers = itertools.count(1_000_000)


@dataclass(frozen=True)
class Work:
    take_samples: Callable[[str, str], Samples]
    """Given a contestant's entry and the image."""
    samples: int
    warm_ups: int
    leaves_machine_busy: bool = False
    """Whether a contestant may go on working after a sample, as a pool does when it refills."""


def _time_blocks(make_block: Callable[[int], Block], entry: str, image: str) -> Samples:
    with load_adapter(entry)(image) as open_box, _discarding(open_box) as box:
        for block in map(make_block, _numbers):
            start = perf_counter()
            output = box.run(block.code)
            seconds = perf_counter() - start
            _check(block, output, box)
            yield seconds


def _time_starts(entry: str, image: str) -> Samples:
    with load_adapter(entry)(image) as open_box:
        for block in map(blocks.printing, _numbers):
            start = perf_counter()
            with _discarding(open_box) as box:
                output = box.run(block.code)
                seconds = perf_counter() - start
                _check(block, output, box)
            yield seconds


def _time_closes(entry: str, image: str) -> Samples:
    with load_adapter(entry)(image) as open_box:
        for block in map(blocks.printing, _numbers):
            box = open_box()
            try:
                _check(block, box.run(block.code), box)
            finally:
                start = perf_counter()
                box.close()
            yield perf_counter() - start


def _time_imports(entry: str, image: str) -> Samples:
    module, name = entry.split(":")
    program = (
        "from time import perf_counter; start = perf_counter()\n"
        f"from {module} import {name}\n"
        "print(perf_counter() - start)"
    )
    while True:
        yield float(subprocess.check_output([sys.executable, "-c", program]).split()[-1])


@contextmanager
def _discarding(open_box: OpenBox) -> Generator[Box, None, None]:
    box = open_box()
    try:
        yield box
    finally:
        box.discard()


def _check(block: Block, output: str, box: Box) -> None:
    if output.strip() != block.output:
        raise RuntimeError(f"A block printed {output!r}, not {block.output!r}.")
    if block.picture:
        picture = box.read(block.picture)
        if not picture.startswith(blocks.PNG_SIGNATURE) or block.output.encode() not in picture:
            raise RuntimeError(f"{block.picture} is not the picture that the block drew.")


WORKS = {
    "print": Work(partial(_time_blocks, blocks.printing), samples=100, warm_ups=3),
    "group-by": Work(partial(_time_blocks, blocks.grouping), samples=30, warm_ups=2),
    "plot": Work(partial(_time_blocks, blocks.plotting), samples=20, warm_ups=2),
    "cell": Work(partial(_time_blocks, blocks.printing), samples=60, warm_ups=3),
    "start": Work(_time_starts, samples=12, warm_ups=1, leaves_machine_busy=True),
    "kernel": Work(_time_starts, samples=5, warm_ups=1, leaves_machine_busy=True),
    "close": Work(_time_closes, samples=3, warm_ups=0, leaves_machine_busy=True),
    "import": Work(_time_imports, samples=7, warm_ups=1),
}
