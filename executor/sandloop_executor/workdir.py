"""The work directory on the host: what the caller puts there, and what goes into the sandbox."""

import os
import re
import shutil
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import ConfigurationError
from .guest import wire
from .guest.files import file_frames
from .guest.tree import (
    MAX_ENTRIES,
    MAX_PATH,
    PARTIAL,
    UNREADABLE,
    Changes,
    TooManyFiles,
    Tree,
    mode_of,
    parents,
)
from .home import sandloop_home
from .omissions import Omissions
from .options import MIB, format_size

LARGE_FILE = 64 * MIB
ROOM_FOR_COPIES = 0.5

# Control characters would reach terminals, and surrogates (bytes that are not UTF-8) break JSON.
_UNSAFE = r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]|(^|/)\.{0,2}(/|\Z)"
# Windows also reads drives, streams and devices into a name, and drops a final dot or space.
_UNSAFE_ON_WINDOWS = r"|[\\:]|~\d|[. ](/|\Z)|(^|/)(con|prn|aux|nul|com\d|lpt\d)([./]|\Z)"
_UNSAFE_PATH = re.compile(_UNSAFE + _UNSAFE_ON_WINDOWS * (os.name == "nt"), re.IGNORECASE)

_MOUNTED = "large, so linked read-only; tar and find skip it"


def is_confined(path: str) -> bool:
    """Whether `path` can only name something inside the folder that it is joined to."""
    return len(path) <= MAX_PATH and not _UNSAFE_PATH.search(path)


def checked_name(name: str | os.PathLike[str]) -> str:
    path = Path(name).as_posix()
    if not is_confined(path):
        raise ConfigurationError(
            f"{os.fspath(name)!r} is not a path inside the work directory. "
            "Give a relative one, without '..' or control characters."
        )
    return path


class WorkDir:
    def __init__(self, named: Path | None, quota: int) -> None:
        self.quota = quota
        self._linked: set[str] = set()
        self._omissions = Omissions()
        self._left_out: dict[str, str] = {}
        self.use(named)

    def use(self, named: Path | None) -> None:
        self._is_ours = named is None
        fresh = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}"
        self.path = named or sandloop_home() / "work" / fresh
        self.tree = Tree(str(self.path))
        """What the guest has."""
        self.made = Tree(str(self.path))
        """What blocks created, as they left it. Nothing else is ever deleted."""
        self._inputs = Tree(str(self.path))

    def forget_guest(self) -> None:
        self.tree.forget_all()
        self._linked.clear()

    def is_empty(self) -> bool:
        try:
            with os.scandir(self.path) as entries:
                return next(entries, None) is None
        except OSError as error:
            return isinstance(error, FileNotFoundError)

    def room_for_results(self) -> int:
        """Bytes that one block may deliver. The second term stops a liar from adding up blocks."""
        return min(self.quota, 2 * self.quota - self.tree.size(skip=self._linked))

    def create(self) -> Path:
        """The folder is made on first need, so that most sandboxes never leave one."""
        with _explained(f"The work directory {self.path} cannot be created"):
            self.path.mkdir(0o700 if self._is_ours else 0o777, parents=True, exist_ok=True)
        return self.path

    def remove_if_no_results(self) -> None:
        """Remove a folder of our own making that holds nothing but copies of the inputs."""
        if self._is_ours and self.path.exists():
            with suppress(ConfigurationError, OSError):
                changes = changes_in(self._inputs)
                if not (changes.files or changes.folders or changes.left_out):
                    shutil.rmtree(self.path, ignore_errors=True)

    def put(self, name: str, content: bytes | Path) -> None:
        """Store bytes, or a copy of a file or a folder. It crosses whatever its name."""
        self.create()
        with _explained(f"{name} cannot be put in the work directory"):
            if isinstance(content, Path) and content.is_dir():
                self._put_folder(name, content.resolve())
            else:
                for folder in parents(name):
                    self._put_empty_folder(folder)
                self._put_file(name, content)

    def plain_file(self, name: str) -> Path:
        path = self.path / name
        if not (os.path.isfile(path) and path.resolve().is_relative_to(self.path.resolve())):
            raise FileNotFoundError(f"There is no file {name!r} in the work directory {self.path}.")
        return path

    def changes(self) -> Changes:
        with _explained(f"The work directory {self.path} cannot be read"):
            return changes_in(self.tree)

    def large_inputs(self, changes: Changes) -> dict[str, os.stat_result]:
        """Those to mount. A copy behaves as any file does, so none is while copies leave room."""
        large = {
            path: status
            for path, status in changes.files.items()
            if status.st_size >= LARGE_FILE and not self.made.is_unchanged(path, status)
        }
        return large if large and bytes_to_send(changes, {}) > self.quota * ROOM_FOR_COPIES else {}

    def check_room(self, changes: Changes, links: Mapping[str, str]) -> None:
        if (size := bytes_to_send(changes, links)) > self.quota:
            raise ConfigurationError(
                f"{self.path} holds {format_size(size)} to copy in, and the sandbox has room for "
                f"{format_size(self.quota)}. Use a smaller folder, or raise `memory`."
            )

    def frames(self, changes: Changes, links: Mapping[str, str]) -> Iterator[bytes]:
        """The changes on the wire. `links` says where the guest already sees some of the files."""
        for path in changes.removed:
            self.tree.forget(path)
            self.made.forget(path)
            self._linked.discard(path)
            yield wire.message("remove", path=path)
        for path in changes.folders:
            with suppress(FileNotFoundError):
                self.tree.record(path)
                yield wire.message("folder", path=path)
        for path, status in changes.files.items():
            yield from self._file_frames(path, status, links.get(path))
        for path, reason in changes.left_out.items():
            if self._left_out.get(path) != reason:  # Said once, not before every block.
                self.leave_out(path, reason)
        self._left_out = changes.left_out

    def leave_out(self, path: str, reason: str) -> None:
        """Have it reported with the next result."""
        self._omissions.add(path, reason)

    def reject(self, path: str, reason: str) -> None:
        """The guest could not store this. It is sent again before the next block."""
        self.tree.forget(path)
        self.leave_out(path, reason)

    def take_notes(self) -> list[str]:
        """What was left out since the last call, grouped by reason."""
        return self._omissions.take_notes()

    def _file_frames(self, path: str, status: os.stat_result, link: str | None) -> Iterator[bytes]:
        if link:
            self.tree.record(path, status)
            if path not in self._linked:
                self.leave_out(path, _MOUNTED)
            self._linked.add(path)
            yield wire.message("link", path=path, target=link)
            return
        self._linked.discard(path)
        try:
            yield from file_frames(self.tree, path, status)
        except OSError:
            self.leave_out(path, UNREADABLE)

    def _put_file(self, name: str, content: bytes | Path) -> None:
        target = self.path / name
        self.tree.name(name)
        self._inputs.name(name)
        if isinstance(content, Path):
            if not stat.S_ISREG(content.stat().st_mode):
                raise ConfigurationError(f"{content} is not a plain file or a folder.")
            if not target.is_symlink() and target.exists() and target.samefile(content):
                return
        partial = target.with_name(os.urandom(4).hex() + PARTIAL)
        try:
            if isinstance(content, Path):
                shutil.copy(content, partial)
                partial.chmod(partial.stat().st_mode & 0o777 | 0o200)
            else:
                partial.write_bytes(content)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        self._inputs.record(name)

    def _put_empty_folder(self, name: str) -> None:
        if stat.S_ISLNK(mode_of(str(self.path / name))):
            raise ConfigurationError(f"{name} in the work directory is a link. Use another name.")
        (self.path / name).mkdir(exist_ok=True)
        self._inputs.record(name)

    def _put_folder(self, name: str, source: Path) -> None:
        found = changes_in(Tree(str(source)))

        # The work directory may lie inside the folder, and is no part of the copy.
        own = f"{self.path.relative_to(source).as_posix()}/" if source in self.path.parents else "/"

        def is_input(path: str) -> bool:
            return not f"{path}/".startswith(own)

        prefix = "" if name == "." else f"{name}/"
        for folder in parents(prefix):
            self._put_empty_folder(folder)
        for path in filter(is_input, found.folders):
            self._put_empty_folder(prefix + path)
        for path in filter(is_input, found.files):
            self._put_file(prefix + path, source / path)
        for path in filter(is_input, found.left_out):
            self.leave_out(prefix + path, found.left_out[path])


def bytes_to_send(changes: Changes, links: Mapping[str, str]) -> int:
    return sum(status.st_size for path, status in changes.files.items() if path not in links)


def changes_in(tree: Tree) -> Changes:
    try:
        return tree.changes()
    except TooManyFiles:
        raise ConfigurationError(
            f"{tree.root} holds more than {MAX_ENTRIES:,} files and folders. Use a smaller folder."
        ) from None


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise ConfigurationError(f"{what}: {error.strerror or error}{where}.") from error
