"""`fix`: the task loop on a copy of a repository, with edits for replies and a patch for a result.

    fixing, run             the entry points, and one run from the first check to the patch
    repository, project     making the copy, and setting up its environment
    diagnosis               telling a broken environment from a bug
    sources, excerpts       finding the code that a failure is about
    editor, edits           reading a reply's edits, making them, and checking them
    patch, result           what comes out, and applying it

The package is not called `fix`, since importing it would then replace the function.
"""

from .fixing import a_fix, fix
from .result import FixResult

__all__ = ["FixResult", "a_fix", "fix"]
