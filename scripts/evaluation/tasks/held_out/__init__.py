"""The third task of each kind. Do not read on if you tune the loop."""

from ..task import tasks_in
from . import sources, tables

TASKS = tasks_in(tables, sources)
