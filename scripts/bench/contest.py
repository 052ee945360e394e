"""Has the contestants take turns at one piece of work."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import psutil

from bench.contestants import Contestant
from bench.environments import python_for
from bench.works import WORKS

_QUIET_PERCENT = 20
_PATIENCE_SECONDS = 3


class WorkerError(Exception):
    """A contestant crashed or gave a wrong result. Its traceback is on stderr."""


def hold_contest(
    name: str, contestants: Sequence[Contestant], image: str, most_samples: int | None
) -> dict[Contestant, list[float]]:
    """The samples of each contestant that did not fail.

    Only one works at a time, and the order rotates, so drift and noise fall on all alike.
    """
    work = WORKS[name]
    samples: dict[Contestant, list[float]] = {contestant: [] for contestant in contestants}
    with ExitStack() as stack:
        workers = {each: stack.enter_context(_worker(name, each, image)) for each in contestants}
        for turn in range(work.warm_ups + min(work.samples, most_samples or work.samples)):
            first = turn % len(contestants)
            for contestant in (*contestants[first:], *contestants[:first]):
                if contestant not in samples:
                    continue
                if work.leaves_machine_busy or turn <= work.warm_ups:
                    _wait_for_quiet()
                try:
                    samples[contestant].append(workers[contestant]())
                except WorkerError:
                    print(f"{contestant.label} failed at {name}.", file=sys.stderr)
                    del samples[contestant]
    return {contestant: taken[work.warm_ups :] for contestant, taken in samples.items()}


@contextmanager
def _worker(work: str, contestant: Contestant, image: str) -> Iterator[Callable[[], float]]:
    """Yields a function that takes a sample. The worker cleans up when its input closes."""
    command = [python_for(contestant.project), "-m", "bench.worker", work, contestant.entry, image]
    with (
        tempfile.TemporaryDirectory(prefix="sandloop-benchmark-") as folder,
        subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            # Out of Ctrl-C's reach, so that it is never stopped halfway through its clean-up.
            start_new_session=True,
        ) as process,
    ):
        requests, replies = process.stdin, process.stdout
        assert requests and replies

        def take_sample() -> float:
            try:
                requests.write(b"\n")
                return float(replies.readline())
            except (BrokenPipeError, ValueError):
                raise WorkerError from None

        try:
            yield take_sample
        finally:
            requests.close()
            process.wait()


def _wait_for_quiet() -> None:
    """So that one contestant's background work is not charged to the next."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if psutil.cpu_percent(interval=0.1) < _QUIET_PERCENT:
            return
