"""Writing what a block changed into the work directory, on the word of a guest that may lie."""

import functools
import itertools
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from .guest.tree import (
    MAX_ENTRIES,
    PARTIAL,
    VIRTUAL_ENVIRONMENT,
    Tree,
    is_virtual_environment,
    parents,
    why_left_out,
)
from .guest.wire import ProtocolError
from .workdir import WorkDir, is_confined, some_of


@dataclass(slots=True)
class _Incoming:
    path: str
    bytes_left: int
    partial: Path | None = None
    """None for a file that is refused. Its bytes are read and dropped."""
    file: BinaryIO | None = None


class Delivery:
    """One block's changes. Each file appears whole or not at all."""

    def __init__(self, work_dir: WorkDir) -> None:
        self.files: list[str] = []
        self._work_dir, self._root = work_dir, work_dir.path
        self._tree, self._made = work_dir.tree, work_dir.made
        self._bytes = 0
        self._entries_left = 2 * MAX_ENTRIES
        self._incoming: _Incoming | None = None
        self._sound_folders: set[str] = set()
        self._on_the_way = {folder for path in self._tree.named for folder in parents(path)}
        self._kept: list[str] = []
        self._set_beside: list[str] = []

    @functools.cached_property
    def _room(self) -> int:
        return self._work_dir.room_for_results()

    def notes(self) -> list[str]:
        notes = []
        if self._kept:
            notes.append(f"Not deleted, as the sandbox did not make it: {some_of(self._kept)}.")
        if self._set_beside:
            notes.append(
                "Saved under another name, as the original is read-only or was changed outside "
                f"the sandbox: {some_of(self._set_beside)}."
            )
        return notes

    def skip(self, path: str, reason: str) -> None:
        self._count()
        self._work_dir.leave_out(path, reason)

    def remove(self, path: str) -> None:
        if not self._admits(path) or not self._tree.knows(path):
            return
        if not self._remove_if_ours(path) and os.path.isfile(self._root / path):
            self._kept.append(path)
        self._tree.forget(path)  # What stays goes in again before the next block.

    def make_folder(self, path: str) -> None:
        if not self._admits(path):
            return
        try:
            if not stat.S_ISDIR(self._mode(path)):
                self._remove_if_ours(path)
                (self._root / path).mkdir()
                self._made.record(path)
            self._tree.record(path)
        except (OSError, ValueError) as error:
            self._refuse(path, error)

    def begin_file(self, path: str, size: int, executable: bool) -> None:
        self._bytes += size
        if self._incoming or size < 0 or self._bytes > self._room:
            raise ProtocolError("files that overlap, or that pass the quota")
        self._incoming = incoming = _Incoming(path, size)
        if self._admits(path):
            opener = functools.partial(os.open, mode=0o777 if executable else 0o666)
            partial = (self._root / path).with_name(os.urandom(4).hex() + PARTIAL)
            try:
                incoming.file = open(partial, "xb", opener=opener)  # noqa: SIM115
                incoming.partial = partial
            except (OSError, ValueError) as error:
                self._refuse(path, error)

    def write(self, data: bytes) -> None:
        incoming = self._incoming
        if incoming is None or not 0 < len(data) <= incoming.bytes_left:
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
        if incoming.file and incoming.partial:
            try:
                incoming.file.close()
                self._settle(incoming.path, incoming.partial)
                incoming.partial = None
            except (OSError, ValueError) as error:
                self._refuse(incoming.path, error)
        self._incoming = None

    def drop_partial(self) -> None:
        if (incoming := self._incoming) and incoming.file and incoming.partial:
            with suppress(OSError):
                incoming.file.close()
            incoming.partial.unlink(missing_ok=True)
            incoming.file = incoming.partial = None

    def _settle(self, path: str, partial: Path) -> None:
        if stat.S_ISDIR(self._mode(path)):
            self._remove_if_ours(path)
        mode = self._mode(path)
        is_ours = not mode or self._matches(self._made, path)
        if mode and not (stat.S_ISREG(mode) and mode & 0o200 and self._matches(self._tree, path)):
            self._tree.forget(path)  # The caller's version goes in before the next block.
            path = self._free_name_beside(path)
            partial.replace(self._root / path)
            self._set_beside.append(path)
        else:
            if mode:  # A private file stays private, and only its readers may execute it.
                partial.chmod(mode & 0o666 | partial.stat().st_mode & 0o111 & mode >> 2)
            partial.replace(self._root / path)
            self._tree.record(path)
            if is_ours:
                self._made.record(path)
        self.files.append(path)

    def _admits(self, path: str) -> bool:
        self._count()
        if (reason := self._why_not(path)) is not None:
            self.skip(path, reason)
        return reason is None

    def _why_not(self, path: str) -> str | None:
        if not is_confined(path):
            return "not a safe name"
        is_named = path in self._tree.named or path in self._on_the_way
        for part in () if is_named else path.split("/"):
            if (reason := why_left_out(part)) is not None:
                return reason
        if "" not in self._sound_folders:
            self._work_dir.create()
            self._sound_folders.add("")
        for folder in parents(path):
            if folder in self._sound_folders:
                continue
            if not stat.S_ISDIR(self._mode(folder)):
                return "its folder is missing or a link"
            if not is_virtual_environment(f"{self._root}/{folder}"):
                self._sound_folders.add(folder)
            elif not is_named:
                return VIRTUAL_ENVIRONMENT
        return None

    def _count(self) -> None:
        self._entries_left -= 1
        if self._entries_left < 0:
            raise ProtocolError("more changes than a work directory can hold")

    def _mode(self, path: str) -> int:
        """Zero if nothing is there."""
        try:
            return os.lstat(f"{self._root}/{path}").st_mode
        except (OSError, ValueError):
            return 0

    def _matches(self, tree: Tree, path: str) -> bool:
        return tree.is_unchanged(path, os.lstat(f"{self._root}/{path}"))

    def _remove_if_ours(self, path: str) -> bool:
        with suppress(OSError):
            if self._matches(self._made, path):
                (os.rmdir if stat.S_ISDIR(self._mode(path)) else os.unlink)(self._root / path)
                self._made.forget(path)
                self._sound_folders.discard(path)
                return True
        return False

    def _free_name_beside(self, path: str) -> str:
        original = PurePosixPath(path)
        names = (original.with_stem(f"{original.stem}.sandbox-{n}") for n in itertools.count(1))
        return next(str(name) for name in names if not self._mode(str(name)))

    def _refuse(self, path: str, error: Exception) -> None:
        self.drop_partial()
        self.skip(path, getattr(error, "strerror", None) or "not a safe name")
