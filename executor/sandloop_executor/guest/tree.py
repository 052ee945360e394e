"""What changed in a work directory, and what never crosses. Each side keeps one `Tree`."""

from __future__ import annotations

import os
import stat
import time
import zlib
from itertools import accumulate
from operator import attrgetter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator

MAX_ENTRIES = 100_000
MAX_PATH = 1024
PARTIAL = ".sandloop-partial"
"""The suffix of a file that is still being written."""

CREDENTIALS = "may hold credentials"
VIRTUAL_ENVIRONMENT = "a virtual environment"
NOT_PLAIN = "a link or a special file"
UNREADABLE = "unreadable"
VERSION_CONTROL = "version control"
LITTER = ""
"""The reason for leaving out what nobody will miss, which is not reported."""

_SECRET_STARTS = (
    *(".env", "oai_config_list", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"),
    *("gha-creds-", "git-credentials-"),  # GitHub Actions write these on the runner.
)
_SECRET_ENDS = (".env", ".pem", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".tfstate")
_SECRET_NAMES = """
    .ssh .gnupg .aws .azure .kube .docker .netrc _netrc .pypirc .npmrc .pgpass .git-credentials
    credentials.json secrets.json secrets.toml secrets.yaml secrets.yml kubeconfig
"""
_REASONS = {
    **dict.fromkeys(_SECRET_NAMES.split(), CREDENTIALS),
    **dict.fromkeys((".git", ".hg", ".svn"), VERSION_CONTROL),
    **dict.fromkeys((".venv", "pyvenv.cfg", "conda-meta"), VIRTUAL_ENVIRONMENT),
    "__pycache__": LITTER,
}

_OF_AN_ENVIRONMENT = ("bin", "include", "lib", "lib64", "Include", "Lib", "Scripts")

_FOLDER = ()
_JUNCTION = 0xA0000003
# A listing on Windows gives no inode numbers.
_file_stamp = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", *["st_ino"] * (os.name != "nt"))
_FINGERPRINTED_BYTES = 8 * 1024 * 1024
_SECOND = 1_000_000_000
_TICK = _SECOND // 50
_TO_READ = sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


class TooManyFiles(Exception):
    """The folder holds more than MAX_ENTRIES files and folders."""


def why_left_out(name: str) -> str | None:
    """Why a file or folder of this name stays on its own side, or None if it may cross."""
    name = name.casefold()
    if name.startswith(_SECRET_STARTS) or name.endswith(_SECRET_ENDS):
        return CREDENTIALS
    return LITTER if name.endswith(PARTIAL) else _REASONS.get(name)


def is_virtual_environment(folder: str) -> bool:
    return os.access(f"{folder}/pyvenv.cfg", os.F_OK) or os.access(f"{folder}/conda-meta", os.F_OK)


def open_to_read(path: str) -> int:
    """What was a plain file when it was listed may be a link or a pipe by now."""
    return os.open(path, _TO_READ)


def mode_of(path: str) -> int:
    """Zero if nothing is there. A link is not followed."""
    try:
        return _mode(os.lstat(path))
    except OSError:
        return 0


def _mode(status: os.stat_result) -> int:
    """A junction is Windows' other link to a folder, and passes for a folder itself."""
    return stat.S_IFLNK if getattr(status, "st_reparse_tag", 0) == _JUNCTION else status.st_mode


def parents(path: str) -> list[str]:
    """`a/b/c` gives `a` and `a/b`."""
    return list(accumulate(path.split("/")[:-1], "{}/{}".format))


class Changes:
    """Paths relative to the root, with `/` between their parts."""

    def __init__(self) -> None:
        self.removed: list[str] = []  # contents before their folder
        self.folders: list[str] = []  # folders before their contents
        self.files: dict[str, os.stat_result] = {}
        self.left_out: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self.removed or self.folders or self.files or self.left_out)


class Tree:
    """A folder, and how each path in it looked when the two sides last agreed on it."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._named: set[str] = set()
        self._on_the_way: set[str] = set()
        self._known: dict[str, tuple[int, ...]] = {}
        self._fingerprints: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._known)

    def size(self, skip: Container[str] = ()) -> int:
        return sum(stamp[0] for path, stamp in self._known.items() if stamp and path not in skip)

    def size_of(self, path: str) -> int:
        stamp = self._known.get(path)
        return stamp[0] if stamp else 0

    def name(self, path: str) -> None:
        """Let this file cross, whatever it and its folders are called."""
        self._named.add(path)
        self._on_the_way.update(parents(path))

    def is_named(self, path: str, is_folder: bool = False) -> bool:
        return path in (self._on_the_way if is_folder else self._named)

    def knows(self, path: str) -> bool:
        return path in self._known

    def record(self, path: str, status: os.stat_result | None = None) -> None:
        """Note that both sides now agree on `path`."""
        status = status or os.lstat(f"{self.root}/{path}")
        self.forget(path)
        self._known[path] = _stamp(status)
        if status.st_size > _FINGERPRINTED_BYTES and _is_recent(status):
            time.sleep(_TICK / _SECOND)  # Quicker than reading it all.
        if stat.S_ISREG(status.st_mode) and _is_recent(status):
            self._fingerprints[path] = self._fingerprint(path, status)

    def copy_record(self, path: str, source: Tree) -> None:
        self.forget(path)
        self._known[path] = source._known[path]
        if path in source._fingerprints:
            self._fingerprints[path] = source._fingerprints[path]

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
            if self._fingerprints[path] != self._fingerprint(path, status):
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
        present: set[str] = set()
        folders: list[tuple[str, str | None]] = [("", None)]
        while folders:
            prefix, closed = folders.pop()
            try:
                folders += self._compare(prefix, closed, present, changes)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                if not prefix:
                    raise
                changes.left_out[prefix[:-1]] = UNREADABLE
        # What could not be looked at has not been removed.
        unseen = {path for path, reason in changes.left_out.items() if reason != NOT_PLAIN}
        for path in sorted(self._known.keys() - present, reverse=True):
            if not unseen or unseen.isdisjoint([path, *parents(path)]):
                changes.removed.append(path)
        return changes

    def _compare(
        self, prefix: str, closed: str | None, present: set[str], changes: Changes
    ) -> Iterator[tuple[str, str | None]]:
        """Note one folder's changes, and yield the folders in it that are to be walked.

        `closed` is why only named files may cross from this folder, if that is so.
        """
        left_out, known, unsettled = changes.left_out, self._known, self._fingerprints
        for entry in _entries(f"{self.root}/{prefix}"):
            if len(present) + len(left_out) >= MAX_ENTRIES:
                raise TooManyFiles
            path = prefix + entry.name
            try:
                status = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
            except OSError:
                left_out[path] = UNREADABLE
                continue
            if known.get(path) == _file_stamp(status) and path not in unsettled:
                present.add(path)  # Every block pays for this path, once for each file.
                continue
            is_folder = stat.S_ISDIR(_mode(status))
            reason = closed if closed is not None else self._why_not(path, is_folder)
            if not is_folder and not stat.S_ISREG(status.st_mode):
                left_out[path] = NOT_PLAIN
            elif reason is not None and not self.is_named(path, is_folder):
                left_out[path] = reason
            elif is_folder:
                present.add(path)
                if known.get(path) != _FOLDER:
                    changes.folders.append(path)
                yield f"{path}/", reason
            else:
                present.add(path)
                if not self.is_unchanged(path, status):
                    changes.files[path] = status

    def _why_not(self, path: str, is_folder: bool) -> str | None:
        if len(path) > MAX_PATH:
            return "the path is too long"
        # An environment that is made in a folder that is in step takes out only its own parts.
        parent, _, name = f"{self.root}/{path}".rpartition("/")
        home = parent if name in _OF_AN_ENVIRONMENT else f"{parent}/{name}"
        if is_folder and path not in self._known and is_virtual_environment(home):
            return VIRTUAL_ENVIRONMENT
        return why_left_out(name)

    def _fingerprint(self, path: str, status: os.stat_result) -> int:
        try:
            file = open_to_read(f"{self.root}/{path}")
            try:
                return zlib.crc32(os.read(file, min(status.st_size, _FINGERPRINTED_BYTES)))
            finally:
                os.close(file)
        except OSError:
            return -1


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    """Listed through a descriptor where that can be done: each `stat` then looks up one name."""
    descriptor = os.open(folder, os.O_DIRECTORY) if os.scandir in os.supports_fd else None
    try:
        with os.scandir(folder if descriptor is None else descriptor) as entries:
            yield from entries
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return _FOLDER if stat.S_ISDIR(status.st_mode) else _file_stamp(status)


def _is_recent(status: os.stat_result) -> bool:
    """Whether a second write could still get the same timestamps as the last one.

    File clocks tick every few milliseconds, or every two seconds on some disks, and a block can
    take less. Such a file is compared by content until its tick is over.
    """
    now = time.time_ns()
    for moment in (status.st_mtime_ns, status.st_ctime_ns):
        if abs(now - moment) < (_TICK if moment % _SECOND else 2 * _SECOND):
            return True
    return False
