"""The task loop: an assistant and a code executor, until the result is checked.

solving, run        the entry points, and one run from question to verdict
briefing, context   what the model is told, and what it is shown of its past
executor, judge     running and checking a reply, and deciding whether that is the end
record              the events that frame a run, from which it is resumed
"""

from .result import SolveResult
from .solving import a_resume, a_solve, resume, resume_stream, solve, solve_stream

__all__ = ["SolveResult", "a_resume", "a_solve", "resume", "resume_stream", "solve", "solve_stream"]
