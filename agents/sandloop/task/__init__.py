"""The task loop: an assistant and a code executor, until the result is checked."""

from .result import RunStartedEvent, SolveResult
from .solving import a_solve, solve, solve_stream

__all__ = ["RunStartedEvent", "SolveResult", "a_solve", "solve", "solve_stream"]
