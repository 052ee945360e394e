"""Runs inside a sandbox, on Python 3.9+, as `STEP ARCHIVE`: carries a setup's work to the next.

The work directory and /tmp, which holds the home folder and the packages, are all that a setup
can change.
"""

from __future__ import annotations

import io
import json
import os
import stat
import sys
import tarfile
from contextlib import suppress

MARKS = "/tmp/.sandloop-marks"
REMOVED = "removed.json"


def describe(archive: str) -> None:
    """Print what installed packages depend on."""
    print(sys.version, os.uname().machine, os.path.realpath(sys.executable))
    with suppress(OSError), open("/etc/os-release") as release:
        print(release.read())
    for folder in filter(os.path.isdir, sys.path):
        print(folder, sorted(name for name in os.listdir(folder) if name.endswith("-info")))


def stamps() -> dict[str, list[int]]:
    found = {}
    for root in (os.getcwd(), "/tmp"):
        for folder, folders, files in os.walk(root):
            for path in (f"{folder}/{name}" for name in folders + files):
                now = os.lstat(path)
                is_folder = stat.S_ISDIR(now.st_mode)
                found[path] = [] if is_folder else [now.st_ino, now.st_size, now.st_ctime_ns]
    found.pop(MARKS, None)
    return found


def mark(archive: str) -> None:
    with open(MARKS, "w") as marks:
        json.dump(stamps(), marks)


def pack(archive: str) -> None:
    with open(MARKS) as marks:
        before, after = json.load(marks), stamps()
    changed = sorted(path for path in after if after[path] != before.get(path))
    # What has changed goes too: writing over it could follow a link, or find it read-only.
    removed = sorted((path for path in before if after.get(path) != before[path]), reverse=True)
    with tarfile.open(archive, "w", format=tarfile.GNU_FORMAT) as tar:
        listing, header = json.dumps(removed).encode(), tarfile.TarInfo(REMOVED)
        header.size = len(listing)
        tar.addfile(header, io.BytesIO(listing))
        for path in changed:
            tar.add(path, recursive=False)


def unpack(archive: str) -> None:
    with tarfile.open(archive) as tar:
        os.unlink(archive)
        tar.extraction_filter = lambda member, path: member  # The sandbox is the boundary.
        listing, *members = tar.getmembers()
        for path in json.load(tar.extractfile(listing) or io.BytesIO()):
            with suppress(OSError):
                (os.rmdir if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink)(path)
        tar.extractall("/", members)


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
