"""What a contestant does."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol

from evaluation.terms import Problem, Terms


@dataclass(frozen=True)
class Ending:
    """A contestant's own account of its attempt. It has no part in the verdict."""

    status: str
    reason: str = ""
    transcript: list[dict[str, str]] = field(default_factory=list)


class Contestant(Protocol):
    """Making one does any slow set-up, which no attempt is then charged for."""

    label: ClassVar[str]

    async def attempt(
        self, problem: Problem, terms: Terms, base_url: str, work_dir: Path
    ) -> Ending:
        """Leaves its output in `work_dir`, and nothing running, even if it is cancelled."""
