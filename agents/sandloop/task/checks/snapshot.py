"""The user's files as they were before the model's first turn, and what has changed since."""

import filecmp
import os
import shutil
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from sandloop_executor.guest.tree import Changes, Tree
from sandloop_executor.workdir import LARGE_FILE, changes_in


class Snapshot:
    """A sandbox replaces a host file and never writes into it, so a hard link is as good as a copy.

    Small files are copied all the same: a new link makes a file look changed to its sandbox.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def take(self, work_dir: Path, given: Collection[str] = ()) -> None:
        """The first call takes everything. A later one takes only the `given` files and folders."""
        if not self.folder.exists():
            partial = self.folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            found = _scan(work_dir)
            _keep(work_dir, partial, found.folders, found.files)
            partial.rename(self.folder)
        elif given:
            names = [name for name in _scan(work_dir).files if name.partition("/")[0] in given]
            _keep(work_dir, self.folder, (), names)

    @cached_property
    def _found(self) -> Changes:
        return _scan(self.folder)

    @property
    def names(self) -> Collection[str]:
        return self._found.files.keys()

    def text(self, name: str) -> str:
        with (self.folder / name).open(encoding="utf-8", errors="replace") as file:
            return file.read(1_000_000)

    def differences(self, work_dir: Path) -> list[str]:
        """The files that are new, changed or gone."""
        before, now = self._found.files, _scan(work_dir).files

        def is_same(name: str) -> bool:
            if name not in before or name not in now or before[name].st_size != now[name].st_size:
                return False
            is_untouched = before[name].st_mtime_ns == now[name].st_mtime_ns
            return is_untouched or self.matches(name, work_dir)

        return sorted(name for name in {*before, *now} if not is_same(name))

    def matches(self, name: str, folder: Path) -> bool:
        try:
            return filecmp.cmp(self.folder / name, folder / name, shallow=False)
        except OSError:
            return False

    def lay_out(self, stage: Path) -> None:
        shutil.rmtree(stage, ignore_errors=True)
        for folder in ["", *self._found.folders]:
            (stage / folder).mkdir()
        for name in self.names:
            _link(f"{self.folder}/{name}", f"{stage}/{name}")


def carry_over(names: Iterable[str], source: Path, target: Path) -> None:
    """Make these files in `target` as they are in `source`, even if that is absent."""
    for name in sorted(names, key=lambda name: (source / name).is_file()):
        if (target / name).is_dir():
            shutil.rmtree(target / name)
        elif (target / name).exists():
            (target / name).unlink()
        if (source / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / name, target / name)


def _keep(source: Path, target: Path, folders: Iterable[str], names: Collection[str]) -> None:
    for folder in {"", *folders, *map(os.path.dirname, names)}:
        (target / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        (target / name).unlink(missing_ok=True)
        if os.access(source / name, os.R_OK):
            keep = _link if (source / name).stat().st_size >= LARGE_FILE else shutil.copy2
            keep(f"{source}/{name}", f"{target}/{name}")


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _scan(folder: Path) -> Changes:
    return changes_in(Tree(str(folder)))
