"""The guest's half of keeping the work directory in step."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from . import wire
from .tree import UNREADABLE, TooManyFiles, Tree, open_to_read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from .wire import Message


class Files:
    def __init__(self, root: str, send: Callable[[bytes], None]) -> None:
        self._tree = Tree(root)
        self._send = send
        self._incoming: tuple[Message, BinaryIO] | None = None
        self._not_to_report: set[str] = set()

    def name(self, path: str) -> None:
        self._tree.named.add(path)

    def apply(self, change: Message) -> None:
        """Make one change that the host made on its side."""
        op, path = change["op"], change["path"]
        if change.get("named"):
            self.name(path)
        try:
            self._tree.forget(path)
            if op == "remove" and os.path.isdir(path):
                with suppress(OSError):  # It stays if it holds anything that the host never saw.
                    os.rmdir(path)
                return
            if op != "folder" or not os.path.isdir(path):
                _clear(path)
            if op == "folder":
                os.makedirs(path, exist_ok=True)
                self._tree.record(path)
            elif op == "link":
                os.symlink(change["target"], path)
                self._not_to_report.add(path)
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
            file.close()
            os.chmod(path, 0o755 if change["executable"] else 0o644)
            os.utime(path, ns=(change["modified"], change["modified"]))
            self._tree.record(path)
        except OSError as error:
            with suppress(OSError):
                file.close()
            _clear(path)
            self._reject(path, error)
        self._incoming = None

    def changes(self, quota: int) -> Iterator[bytes]:
        """Frames for all that changed in here, made as they are asked for."""
        with suppress(PermissionError):  # A block may have locked the folder, if it is ours.
            os.chmod(self._tree.root, 0o755)
        try:
            changes = self._tree.changes()
        except TooManyFiles:
            yield wire.message("done", too_many_files=True)
            return
        for path in changes.removed:
            self._tree.forget(path)
            yield wire.message("remove", path=path)
        for path in changes.folders:
            with suppress(OSError):  # A kernel's threads may change things meanwhile.
                self._tree.record(path)
                yield wire.message("folder", path=path)
        for path, status in changes.files.items():
            if status.st_size > quota:  # Only holes and hard links can add up to that.
                changes.left_out[path] = "larger than the work directory"
                continue
            quota -= status.st_size
            try:
                file = open_to_read(path)
            except OSError:
                changes.left_out[path] = UNREADABLE
                continue
            with file:
                self._tree.record(path, status)
                yield from file_frames(path, file, status)
        for path, reason in changes.left_out.items():
            if reason and path not in self._not_to_report:
                self._not_to_report.add(path)
                yield wire.message("skipped", path=path, reason=reason)
        yield wire.message("done", too_many_files=False)

    def _reject(self, path: str, error: OSError) -> None:
        self._send(wire.message("rejected", path=path, reason=error.strerror))


def file_frames(
    path: str, file: BinaryIO, status: os.stat_result, named: bool = False
) -> Iterator[bytes]:
    """One file on the wire, in either direction."""
    left = status.st_size
    details = {"executable": bool(status.st_mode & 0o100), "modified": status.st_mtime_ns}
    yield wire.message("file", path=path, size=left, named=named, **details)
    while left and (data := file.read(min(left, wire.CHUNK))):
        left -= len(data)
        yield wire.frame(wire.DATA, wire.FILE, data)
    yield wire.frame(wire.END, wire.FILE)


def _clear(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        import shutil

        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
