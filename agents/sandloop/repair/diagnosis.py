"""Telling a broken environment, which no edit can mend, from a bug."""

import re
from collections.abc import Collection

from ..agents.feedback import shorten
from ..task.checks import Failure
from ..task.checks.verdict import NO_TESTS

_NOT_RUNNABLE = (126, 127)
_MISSING_MODULE = re.compile(r"No module named '?(\w+)")
_MISUSE = re.compile(
    r"^(\S+: can't open file|ERROR: (file or directory not found|not found|usage:))", re.MULTILINE
)


def why_broken(failure: Failure, files: Collection[str], task: str) -> str | None:
    """The cause and the remedy. A missing module that the `task` names is the model's to write."""
    result = failure.result
    own = {part.removesuffix(".py") for name in files for part in name.split("/")}
    own.update(re.findall(r"\w+", task))
    missing = [name for name in _MISSING_MODULE.findall(failure.report) if name not in own]
    if result.exit_code in _NOT_RUNNABLE:
        cause = "The check's command cannot be run. Install it with --setup, or choose an --image."
    elif missing:
        cause = (
            f"The check needs the module {missing[0]}, which is not installed. "
            "Install it with --setup, or name it in --task if that import is the bug."
        )
    elif failure.problem == NO_TESTS or (not failure.places and _MISUSE.search(result.output)):
        cause = "The check ran no tests. Correct --check, or install what it needs with --setup."
    else:
        return None
    return f"{cause}\n{shorten(result.output, 1000)}".strip()
