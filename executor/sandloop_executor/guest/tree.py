"""What changed in a work directory, and what never crosses. Each side keeps one `Tree`."""

from __future__ import annotations

import os
import stat
import time
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

MAX_ENTRIES = 100_000
MAX_PATH = 1024
PARTIAL = ".sandloop-partial"
"""The suffix of a file that is still being written."""

CREDENTIALS = "may hold credentials"
VIRTUAL_ENVIRONMENT = "a virtual environment"
NOT_PLAIN = "a link or a special file"
UNREADABLE = "unreadable"
LITTER = ""
"""The reason for leaving out what nobody will miss, which is not reported."""

_SECRET_STARTS = (".env", "oai_config_list", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_SECRET_ENDS = (".env", ".pem", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".tfstate")
_SECRET_NAMES = """
    .ssh .gnupg .aws .azure .kube .docker .netrc _netrc .pypirc .npmrc .pgpass .git-credentials
    credentials.json secrets.toml kubeconfig
"""
_REASONS = {
    **dict.fromkeys(_SECRET_NAMES.split(), CREDENTIALS),
    **dict.fromkeys((".git", ".hg", ".svn"), "version control"),
    **dict.fromkeys((".venv", "pyvenv.cfg", "conda-meta"), VIRTUAL_ENVIRONMENT),
    "__pycache__": LITTER,
}

_FOLDER = ()
_FINGERPRINTED_BYTES = 1024 * 1024


class TooManyFiles(Exception):
    """The folder holds more than MAX_ENTRIES files and folders."""


def why_left_out(name: str) -> str | None:
    """Why a file or folder of this name stays on its own side, or None if it may cross."""
    name = name.casefold()
    if name.startswith(_SECRET_STARTS) or name.endswith(_SECRET_ENDS):
        return CREDENTIALS
    return LITTER if name.endswith(PARTIAL) else _REASONS.get(name)


def is_virtual_environment(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{mark}") for mark in ("pyvenv.cfg", "conda-meta"))


def open_to_read(path: str) -> BinaryIO:
    """What was a plain file when it was listed may be a link or a pipe by now."""
    caution = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    return open(path, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | caution))


def parents(path: str) -> list[str]:
    """`a/b/c` gives `a` and `a/b`."""
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


class Changes:
    """Paths relative to the root, with `/` between their parts."""

    def __init__(self) -> None:
        self.removed: list[str] = []  # contents before their folder
        self.folders: list[str] = []  # folders before their contents
        self.files: dict[str, os.stat_result] = {}
        self.left_out: dict[str, str] = {}


class Tree:
    """A folder, and how each path in it looked when the two sides last agreed on it."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.named: set[str] = set()
        """Files that cross whatever their name."""
        self._known: dict[str, tuple[int, ...]] = {}
        self._fingerprints: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._known)

    def size(self, skip: set[str]) -> int:
        return sum(stamp[0] for path, stamp in self._known.items() if stamp and path not in skip)

    def knows(self, path: str) -> bool:
        return path in self._known

    def record(self, path: str, status: os.stat_result | None = None) -> None:
        """Note that both sides now agree on `path`."""
        status = status or os.lstat(f"{self.root}/{path}")
        self.forget(path)
        self._known[path] = _stamp(status)
        if stat.S_ISREG(status.st_mode) and _is_recent(status):
            self._fingerprints[path] = self._fingerprint(path)

    def forget(self, path: str) -> None:
        self._known.pop(path, None)
        self._fingerprints.pop(path, None)

    def forget_all(self) -> None:
        self._known.clear()
        self._fingerprints.clear()

    def is_unchanged(self, path: str, status: os.stat_result) -> bool:
        if self._known.get(path) != _stamp(status):
            return False
        if path in self._fingerprints:
            settled = not _is_recent(status)
            if self._fingerprints[path] != self._fingerprint(path):
                return False
            if settled:
                del self._fingerprints[path]
        return True

    def changes(self) -> Changes:
        """What differs from the records. Links are never followed.

        Raises:
            TooManyFiles: as soon as the walk passes the limit.
        """
        changes = Changes()
        present = self._walk(changes.left_out)
        for path, status in present.items():
            if self.is_unchanged(path, status):
                continue
            if stat.S_ISDIR(status.st_mode):
                changes.folders.append(path)
            else:
                changes.files[path] = status
        # What could not be looked at has not been removed.
        unseen = {path for path, reason in changes.left_out.items() if reason != NOT_PLAIN}
        for path in sorted(self._known.keys() - present.keys(), reverse=True):
            if not unseen or unseen.isdisjoint([path, *parents(path)]):
                changes.removed.append(path)
        return changes

    def _walk(self, left_out: dict[str, str]) -> dict[str, os.stat_result]:
        present: dict[str, os.stat_result] = {}
        on_the_way = {folder for path in self.named for folder in parents(path)}
        folders: list[tuple[str, str | None]] = [("", None)]
        while folders:
            prefix, closed = folders.pop()
            try:
                entries = list(os.scandir(f"{self.root}/{prefix}"))
            except FileNotFoundError:
                continue
            except OSError:
                if not prefix:
                    raise
                left_out[prefix[:-1]] = UNREADABLE
                continue
            for entry in entries:
                path = prefix + entry.name
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                except OSError:
                    left_out[path] = UNREADABLE
                    continue
                is_folder = stat.S_ISDIR(status.st_mode)
                reason = closed if closed is not None else self._why_not(path, entry, is_folder)
                if not is_folder and not stat.S_ISREG(status.st_mode):
                    left_out[path] = NOT_PLAIN
                elif reason is not None and path not in (on_the_way if is_folder else self.named):
                    left_out[path] = reason
                else:
                    present[path] = status
                    if is_folder:
                        folders.append((path + "/", reason))
            if len(present) + len(left_out) > MAX_ENTRIES:
                raise TooManyFiles
        return present

    def _why_not(self, path: str, entry: os.DirEntry[str], is_folder: bool) -> str | None:
        if is_folder and is_virtual_environment(entry.path):
            return VIRTUAL_ENVIRONMENT
        if path in self._known and not is_folder:
            return None
        return "the path is too long" if len(path) > MAX_PATH else why_left_out(entry.name)

    def _fingerprint(self, path: str) -> int:
        try:
            with open_to_read(f"{self.root}/{path}") as file:
                return zlib.crc32(file.read(_FINGERPRINTED_BYTES))
        except OSError:
            return -1


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(status.st_mode):
        return _FOLDER
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _is_recent(status: os.stat_result) -> bool:
    """Whether a second write could still get the same timestamps as the last one.

    File clocks tick every few milliseconds, or every two seconds on some disks, and a block can
    take less. Such a file is compared by content until its tick is over.
    """
    tick = 20_000_000 if status.st_mtime_ns % 1_000_000_000 else 2_000_000_000
    return time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) < tick
