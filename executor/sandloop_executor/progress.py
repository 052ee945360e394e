"""How slow set-up (an image build, a model download) tells its caller how far it is."""

import logging
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Progress:
    """The latest state of one slow job. Reports with the same `job` replace each other."""

    job: str
    detail: str = ""
    fraction: float | None = None
    done: bool = False
    lasts: bool = True
    """Whether its outcome is kept, so that nobody waits for it again."""


OnProgress = Callable[[Progress], None]
"""Called from any thread. It must return quickly."""

_announced: set[str] = set()


def log_progress(progress: Progress) -> None:
    """The default: a long first start should not look like a hang."""
    if progress.job not in _announced:
        _announced.add(progress.job)
        after = "This happens once." if progress.lasts else progress.detail
        logging.getLogger("sandloop").warning("%s. %s", progress.job, after)


def ignore_progress(progress: Progress) -> None:
    """The listener of a caller who does not care."""
