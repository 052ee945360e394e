"""The guest's half of keeping the work directory in step."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress

from . import wire
from .tree import UNREADABLE, Changes, TooManyFiles, Tree, mode_of, open_to_read, parents

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from .wire import Message

CUT_SHORT = "it could not be read to its end"


class Files:
    def __init__(self, root: str, send: Callable[[bytes], None]) -> None:
        self._tree = Tree(root)
        self._send = send
        self._incoming: tuple[Message, BinaryIO] | None = None
        self._links: set[str] = set()
        """Those that stand for mounted inputs."""
        self._reported: set[str] = set()
        self._wanted: list[str] | None = None

    def name(self, path: str) -> None:
        self._tree.name(path)

    def want(self, patterns: list[str] | None) -> None:
        """From now on, send only the files that these name. None stands for every change."""
        self._wanted = patterns
        for pattern in patterns or ():
            self.name(pattern)

    def apply(self, change: Message) -> None:
        """Make one change that the host made on its side."""
        op, path = change["op"], change["path"]
        if change.get("named"):
            self.name(path)
        self._tree.forget(path)
        self._links.discard(path)
        try:
            for folder in parents(path):
                _unlock(folder)
            if op != "folder" or not stat.S_ISDIR(mode_of(path)):
                _clear(path)
            if op == "folder":
                os.makedirs(path, exist_ok=True)
                self._tree.record(path)
            elif op == "link":
                os.symlink(change["target"], path)
                self._links.add(path)
            elif op == "file":
                self._incoming = change, open(path, "wb")  # noqa: SIM115
        except OSError as error:
            self._reject(path, error)

    def receive(self, data: bytes) -> None:
        """Take the next piece of the file last announced. `b""` completes it."""
        if self._incoming is None:
            return
        change, file = self._incoming
        path = change["path"]
        try:
            if data:
                file.write(data)
                return
            if file.tell() < change["size"]:
                raise OSError(0, CUT_SHORT)
            file.close()
            os.chmod(path, 0o755 if change["executable"] else 0o644)
            os.utime(path, ns=(change["modified"], change["modified"]))
            self._tree.record(path)
        except OSError as error:
            with suppress(OSError):
                file.close()
            with suppress(OSError):
                os.unlink(path)
            self._reject(path, error)
        self._incoming = None

    def changes(self, quota: int) -> Iterator[bytes]:
        """Frames for all that changed in here, made as they are asked for."""
        if self._wanted == []:
            yield wire.message("done", too_many_files=False)
            return
        with suppress(PermissionError):  # A block may have locked the folder, if it is ours.
            os.chmod(self._tree.root, 0o755)
        try:
            changes = self._tree.changes()
        except TooManyFiles:
            yield wire.message("done", too_many_files=True)
            return
        unlinked = {path for path in self._links if path not in changes.left_out}
        self._links -= unlinked
        if self._wanted:
            _narrow(changes, self._wanted)
        for path in [*unlinked.difference(changes.files), *changes.removed]:
            self._tree.forget(path)
            yield wire.message("remove", path=path)
        for path in changes.folders:
            with suppress(OSError):  # A kernel's threads may change things meanwhile.
                self._tree.record(path)
                yield wire.message("folder", path=path)
        if changes.files:
            yield from self._contents(changes, quota - self._tree.size())
        for path, reason in changes.left_out.items():
            if reason and path not in self._reported and path not in self._links:
                yield wire.message("skipped", path=path, reason=reason)
        self._reported = set(changes.left_out)
        yield wire.message("done", too_many_files=False)

    def _contents(self, changes: Changes, room: int) -> Iterator[bytes]:
        growth = {
            path: now.st_size - self._tree.size_of(path) for path, now in changes.files.items()
        }
        # Least first, so that a file of holes or many hard links crowd out no real result.
        for path in sorted(growth, key=growth.__getitem__):
            if growth[path] > room:
                changes.left_out[path] = "larger than the work directory"
                continue
            room -= growth[path]
            try:
                yield from file_frames(self._tree, path, changes.files[path])
            except OSError:
                changes.left_out[path] = UNREADABLE

    def _reject(self, path: str, error: OSError) -> None:
        self._send(wire.message("rejected", path=path, reason=error.strerror))


def _narrow(changes: Changes, patterns: list[str]) -> None:
    from .wanted import is_wanted

    def counts(path: str) -> bool:
        return any(is_wanted(path, pattern) for pattern in patterns)

    changes.removed = []
    changes.files = {path: it for path, it in changes.files.items() if counts(path)}
    changes.left_out = {path: why for path, why in changes.left_out.items() if counts(path)}
    # The host may never have had these, even if they are not new in here.
    changes.folders = sorted({folder for path in changes.files for folder in parents(path)})


def file_frames(
    tree: Tree, path: str, status: os.stat_result, source: str | None = None
) -> Iterator[bytes]:
    """One file on the wire, in either direction. Raises OSError if it cannot be opened.

    One that shrinks or fails meanwhile ends early. The receiver drops it, and it is sent again.
    """
    file, left = open_to_read(source or f"{tree.root}/{path}"), status.st_size
    try:
        tree.record(path, status)
        yield wire.message(
            "file",
            path=path,
            size=left,
            named=tree.is_named(path),
            executable=bool(status.st_mode & 0o100),
            modified=status.st_mtime_ns,
        )
        with suppress(OSError):
            while left and (data := os.read(file, min(left, wire.CHUNK))):
                left -= len(data)
                yield wire.frame(wire.DATA, wire.FILE, data)
        if left:
            tree.forget(path)
        yield wire.frame(wire.END, wire.FILE)
    finally:
        os.close(file)


def _unlock(folder: str) -> None:
    """A block may have made it read-only, which the host's copy never is."""
    if stat.S_ISDIR(mode := mode_of(folder)) and ~mode & stat.S_IRWXU:
        os.chmod(folder, mode | stat.S_IRWXU)


def _clear(path: str) -> None:
    if stat.S_ISDIR(mode := mode_of(path)):
        import shutil

        _unlock(path)
        for parent, folders, _ in os.walk(path):
            for folder in folders:
                _unlock(f"{parent}/{folder}")
        shutil.rmtree(path)
    elif mode:
        os.unlink(path)
