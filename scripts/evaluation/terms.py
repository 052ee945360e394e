"""What every contestant is given."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


class EvaluationError(Exception):
    """A fault of the set-up. It ends the evaluation, and counts against no contestant."""


@dataclass(frozen=True)
class Terms:
    """Results can be compared only if these are the same."""

    model: str
    calls: int
    temperature: float
    reply_tokens: int
    seconds: float

    def entry(self, base_url: str) -> dict[str, object]:
        """The model in `OAI_CONFIG_LIST` form. Only the task's deadline cuts a slow call short."""
        where = {"model": self.model, "base_url": base_url, "api_key": "none"}
        return {**where, "price": [0, 0], "timeout": self.seconds}


@dataclass(frozen=True)
class Problem:
    name: str
    suite: str
    wording: str
    inputs: Sequence[Path]
    output: str
    judge: Callable[[Path], Awaitable[str | None]]
    """Takes the work directory, and gives what is wrong there, or None."""
    check: Sequence[str] = ()
