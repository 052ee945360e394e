"""What the tests of stored runs share."""

import os
import subprocess
import sys
from pathlib import Path

from sandloop import QuestionEvent, RunCreatedEvent
from sandloop.store import RunStore

SMALL = {"backend": "native", "memory": "500m"}  # Too little for a warm interpreter to be started.
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def fenced(*blocks, language="python"):
    return "\n".join(f"```{language}\n{block}\n```" for block in blocks)


def store_run(run, *events, task="Do it.", kind="task", **options):
    """A run that is written straight to the store."""
    created = RunCreatedEvent(source="sandloop", id=run, kind=kind, options=options, withheld=[])
    with RunStore() as store:
        opening = [created, QuestionEvent(source="user", text=task)]
        store.append(run, *(event.dump() for event in [*opening, *events]))


def python(*arguments, **options):
    """Start a process that can import the tests."""
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *map(str, arguments)], env=env, **pipes, **options)
