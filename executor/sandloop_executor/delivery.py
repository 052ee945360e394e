"""Writing what a block changed into the work directory, on the word of a guest that may lie."""

import functools
import itertools
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from .guest.files import CUT_SHORT
from .guest.tree import (
    CREDENTIALS,
    MAX_ENTRIES,
    MAX_PATH,
    PARTIAL,
    VIRTUAL_ENVIRONMENT,
    Tree,
    is_virtual_environment,
    mode_of,
    parents,
    why_left_out,
)
from .guest.wire import CHUNK, ProtocolError
from .omissions import Examples
from .workdir import WorkDir, is_confined


@dataclass(slots=True)
class _Incoming:
    path: str
    bytes_left: int
    partial: str = ""
    file: BinaryIO | None = None
    """None for a file that is refused. Its bytes are read and dropped."""


class Delivery:
    """One block's changes. Each file appears whole or not at all.

    Raises:
        ProtocolError: from any method, for what no honest guest would send.
    """

    def __init__(self, work_dir: WorkDir, wanted: str | None = None) -> None:
        """`wanted` is a file that the caller has asked for, which may have any name."""
        self.files: list[str] = []
        self._work_dir, self._wanted = work_dir, wanted
        self._tree, self._made = work_dir.tree, work_dir.made
        self._bytes = 0
        self._entries_left = 2 * MAX_ENTRIES
        self._incoming: _Incoming | None = None
        self._announced: set[int] = set()
        self._sound_folders: set[str] = set()
        self._moved: dict[str, str] = {}
        """Where each folder went whose name a file of the caller's has."""
        self._kept, self._set_beside = Examples(), Examples()

    @functools.cached_property
    def _room(self) -> int:
        return self._work_dir.room_for_results()

    @functools.cached_property
    def _root(self) -> str:
        return str(self._work_dir.create())

    def notes(self) -> list[str]:
        notes = []
        if self._kept:
            notes.append(f"Not deleted, as the sandbox did not make it: {self._kept}.")
        if self._set_beside:
            notes.append(
                "Saved under another name, as the original is not the sandbox's to replace or was "
                f"changed outside it: {self._set_beside}."
            )
        return notes

    def skip(self, path: str, reason: str) -> None:
        self._count()
        remedy = "; `get` it by name, or it is lost" if reason == CREDENTIALS else ""
        self._work_dir.leave_out(path, reason + remedy)

    def remove(self, path: str) -> None:
        self._count()
        if not self._tree.knows(path):
            return
        self._tree.forget(path)  # What stays goes in again before the next block.
        if all(stat.S_ISDIR(self._mode(folder)) for folder in parents(path)):
            self._remove_if_ours(path)
            if stat.S_ISREG(self._mode(path)):
                self._kept.add(path)

    def make_folder(self, path: str) -> None:
        self._check_is_first(path)
        try:
            if self._admits(path := self._destination(path), is_folder=True):
                self._make_folder(path)
        except OSError as error:
            self._refuse(path, error)

    def begin_file(self, path: str, size: int, executable: bool) -> None:
        self._bytes += size
        if size < 0 or self._bytes > self._room:
            raise ProtocolError("files that pass the quota")
        self._check_is_first(path)
        incoming = _Incoming(path := self._destination(path), size)
        try:
            if self._admits(path, is_folder=False):
                folder = path.rpartition("/")[0]
                incoming.partial = f"{self._root}/{folder}/{os.urandom(4).hex()}{PARTIAL}"
                opener = functools.partial(os.open, mode=0o777 if executable else 0o666)
                incoming.file = open(incoming.partial, "xb", CHUNK // 4, opener=opener)  # noqa: SIM115
        except OSError as error:
            self._refuse(path, error)
        self._incoming = incoming

    def write(self, data: bytes) -> None:
        incoming = self._incoming
        if incoming is None or len(data) > incoming.bytes_left:
            raise ProtocolError("more of a file than was announced")
        incoming.bytes_left -= len(data)
        if incoming.file:
            try:
                incoming.file.write(data)
            except OSError as error:
                self._refuse(incoming.path, error)

    def end_file(self) -> None:
        incoming = self._incoming
        if incoming is None:
            raise ProtocolError("the end of a file that never began")
        if incoming.file:
            try:
                if incoming.bytes_left:
                    raise OSError(0, CUT_SHORT)
                incoming.file.close()
                self._settle(incoming.path, incoming.partial)
            except OSError as error:
                self._refuse(incoming.path, error)
        self._incoming = None

    def finish(self) -> None:
        if self._incoming:
            raise ProtocolError("a file that never ended")

    def drop_partial(self) -> None:
        if (incoming := self._incoming) and incoming.file:
            with suppress(OSError):
                incoming.file.close()
            with suppress(OSError):
                os.unlink(incoming.partial)
            incoming.file = None

    def _settle(self, path: str, partial: str) -> None:
        mode = self._mode(path)
        if stat.S_ISDIR(mode) and self._remove_if_ours(path):
            mode = 0
        if mode and not (stat.S_ISREG(mode) and mode & 0o200 and self._matches(self._tree, path)):
            self._settle_beside(path, partial)
            return
        is_ours = not mode or self._matches(self._made, path)
        if mode:  # A private file stays private, and only its readers may execute it.
            os.chmod(partial, mode & 0o666 | mode_of(partial) & 0o111 & mode >> 2)
        try:
            os.replace(partial, f"{self._root}/{path}")
        except PermissionError:  # On Windows, a file that a program has open cannot be replaced.
            self._settle_beside(path, partial)
            return
        self._tree.record(path)
        if is_ours:
            self._made.copy_record(path, self._tree)
        if path == self._wanted:
            self._tree.name(path)
        self._forget_if_moved(path)
        self.files.append(path)

    def _settle_beside(self, path: str, partial: str) -> None:
        self._tree.forget(path)  # The caller's version goes in before the next block.
        path = self._free_name_beside(path)
        os.replace(partial, f"{self._root}/{path}")
        self._made.record(path)
        self._set_beside.add(path)
        self.files.append(path)

    def _make_folder(self, path: str) -> None:
        if stat.S_ISREG(self._mode(path)) and not self._remove_if_ours(path):
            self._tree.forget(path)
            self._moved[path] = beside = self._free_name_beside(path)
            os.mkdir(f"{self._root}/{beside}")
            self._made.record(beside)
            self._set_beside.add(beside)
            return
        if not stat.S_ISDIR(self._mode(path)):
            os.mkdir(f"{self._root}/{path}")
            self._made.record(path)
        self._tree.record(path)
        self._forget_if_moved(path)

    def _destination(self, path: str) -> str:
        for folder in parents(path[:MAX_PATH]) if self._moved else ():
            if folder in self._moved:
                return self._moved[folder] + path.removeprefix(folder)
        return path

    def _forget_if_moved(self, path: str) -> None:
        """The guest has it under its old name, so it goes in under the new one."""
        if self._moved and not self._tree.knows(path.rpartition("/")[0]) and "/" in path:
            self._tree.forget(path)

    def _admits(self, path: str, is_folder: bool) -> bool:
        self._count()
        if (reason := self._why_not(path, is_folder)) is not None:
            self._work_dir.leave_out(path, reason)
        return reason is None

    def _why_not(self, path: str, is_folder: bool) -> str | None:
        if not is_confined(path):
            return "not a safe name"
        wanted = parents(self._wanted or "") if is_folder else [self._wanted]
        is_named = path in wanted or self._tree.is_named(path, is_folder)
        for part in () if is_named else path.split("/"):
            if (reason := why_left_out(part)) is not None:
                return reason
        for folder in parents(path):
            if folder in self._sound_folders:
                continue
            if not self._mode(folder) and self._tree.knows(folder):
                self._make_folder(folder)  # The caller removed it while the block ran.
            if not stat.S_ISDIR(self._mode(folder)):
                return "its folder is missing, a file or a link"
            if not is_virtual_environment(f"{self._root}/{folder}"):
                self._sound_folders.add(folder)
            elif not is_named:
                return VIRTUAL_ENVIRONMENT
        return None

    def _check_is_first(self, path: str) -> None:
        """Each repeat would be set beside the last, after a longer search for a free name."""
        if hash(path) in self._announced:
            raise ProtocolError("the same path twice")
        self._announced.add(hash(path))

    def _count(self) -> None:
        self.finish()
        self._entries_left -= 1
        if self._entries_left < 0 or len(self._tree) > MAX_ENTRIES:
            raise ProtocolError("more changes than a work directory can hold")

    def _mode(self, path: str) -> int:
        return mode_of(f"{self._root}/{path}")

    def _matches(self, tree: Tree, path: str) -> bool:
        return tree.is_unchanged(path, os.lstat(f"{self._root}/{path}"))

    def _remove_if_ours(self, path: str) -> bool:
        with suppress(OSError):
            if self._matches(self._made, path):
                (os.rmdir if stat.S_ISDIR(self._mode(path)) else os.unlink)(f"{self._root}/{path}")
                self._made.forget(path)
                self._sound_folders.discard(path)
                return True
        return False

    def _free_name_beside(self, path: str) -> str:
        stem, suffix = os.path.splitext(path)
        names = (f"{stem}.sandbox-{n}{suffix}" for n in itertools.count(1))
        return next(name for name in names if not self._mode(name))

    def _refuse(self, path: str, error: OSError) -> None:
        self.drop_partial()
        self._work_dir.leave_out(path, error.strerror or type(error).__name__)
