"""Running a stored run's code again, with no model, to see whether its results still hold.

replayer     goes through the record, in a new sandbox
inputs       gives it the run's inputs, and says which have changed
comparison   a block's result then and now
undated      runs in a sandbox, and compares files that hold the time of their making
"""

from .replayer import a_replay, replay
from .result import Difference, ReplayResult

__all__ = ["Difference", "ReplayResult", "a_replay", "replay"]
