"""Removing the host backend's temporary folder. Whichever of guest and host is left does it."""

import os
import shutil
from contextlib import suppress


def dispose_of(root: str) -> None:
    # Blocks may have made folders read-only, and nothing can be removed from those.
    for parent, folders, _ in os.walk(root):
        for path in (f"{parent}/{folder}" for folder in folders):
            if not os.path.islink(path):
                with suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(root, ignore_errors=True)
