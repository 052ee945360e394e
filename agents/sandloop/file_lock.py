"""A lock on a file, which ends with its process however that ends.

It is SQLite's own lock on an empty database: that works on every platform and between threads,
and a forked child does not inherit it.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

_MOMENT = 2
"""Seconds to wait for an `is_locked` that is looking at the same file."""


def try_lock(path: Path) -> sqlite3.Connection | None:
    """The lock, which lasts until it is closed. None if another has it."""
    lock = sqlite3.connect(path, timeout=_MOMENT, isolation_level=None, check_same_thread=False)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        lock.close()
        if is_busy(error):
            return None
        raise
    return lock


def is_locked(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)) as probe:
            probe.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return is_busy(error)
    return False


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
