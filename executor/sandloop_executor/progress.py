"""How slow set-up (an image build, a model download) tells its caller how far it is."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Progress:
    """The latest state of one slow job. Reports with the same `job` replace each other."""

    job: str
    detail: str = ""
    fraction: float | None = None
    done: bool = False


OnProgress = Callable[[Progress], None]
"""Called from any thread. It must return quickly."""


def ignore_progress(progress: Progress) -> None:
    """The listener of a caller who does not care."""
