"""Progress for a program that has no screen of its own."""

import shutil
import sys

from sandloop_executor.progress import Progress, log_progress

from .text import inert

_WIDTH = 20
_CLEAR_LINE = "\r\x1b[K"


def show_progress(progress: Progress) -> None:
    """A bar that redraws itself at a terminal. Anywhere else, one line for the whole job."""
    if not (sys.stderr and sys.stderr.isatty()):
        log_progress(progress)
        return
    line = ""
    if not progress.done:
        full = round(_WIDTH * (progress.fraction or 0))
        bar = f"[{'#' * full:<{_WIDTH}}] {progress.fraction or 0:.0%}"
        parts = (progress.job, bar * (progress.fraction is not None), *progress.detail.split())
        line = inert(" ".join(filter(None, parts)))[: shutil.get_terminal_size().columns - 1]
    print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
