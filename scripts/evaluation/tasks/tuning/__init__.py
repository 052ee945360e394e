"""The first two tasks of each kind. The loop may be tuned on these."""

from ..task import tasks_in
from . import cleaning, reshaping, sources, summaries

TASKS = tasks_in(summaries, cleaning, reshaping, sources)
