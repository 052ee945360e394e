"""45 small data tasks, model-written: three of each of 15 kinds.

The third of each kind is held out. That rule was fixed before any model ran, and nobody who tunes
the loop should read `held_out/` or its transcripts.

This package is also copied into a sandbox, so it imports only numpy, pandas and Pillow.
"""

from . import held_out, tuning
from .task import Task

SPLITS: dict[str, list[Task]] = {"tuning": tuning.TASKS, "held-out": held_out.TASKS}
TASKS = {task.name: task for tasks in SPLITS.values() for task in tasks}
