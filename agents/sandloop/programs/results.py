"""`Results`: the files that a program is to write, and the one folder that they may go to."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sandloop_executor.errors import ConfigurationError, SandloopError
from sandloop_executor.guest.tree import parents
from sandloop_executor.guest.wanted import is_wanted
from sandloop_executor.sandbox import StrPath
from sandloop_executor.workdir import checked_name

from ..ci import in_checkout
from .paths import replacing, to_write


@dataclass(frozen=True, slots=True)
class Results:
    patterns: Sequence[str] = ()
    folder: Path | None = None
    """None if it is enough that they were written."""

    @classmethod
    def of(cls, patterns: Iterable[str], folder: StrPath | None) -> Self:
        """Raises ConfigurationError."""
        place = None if folder is None else to_write(folder)
        if place and place.exists() and not place.is_dir():
            raise ConfigurationError(f"{place} is a file. Name a folder for the results.")
        return cls([checked_name(pattern) for pattern in patterns], place)

    def among(self, written: Iterable[str]) -> list[str]:
        return [name for name in written if any(is_wanted(name, it) for it in self.patterns)]

    def missing(self, written: Sequence[str]) -> list[str]:
        return [it for it in self.patterns if not any(is_wanted(name, it) for name in written)]

    def hand_over(self, work_dir: Path, written: Iterable[str]) -> None:
        """Copy those that were asked for. No link in the folder is followed."""
        if self.folder in (None, work_dir):
            return
        assert self.folder
        for name in self.among(written):
            target = self.folder / name
            try:
                if self._would_change_the_checkout(name, self.folder):
                    raise OSError(0, "it is in the checkout already, and only a wildcard names it")
                self.folder.mkdir(parents=True, exist_ok=True)
                for way in (self.folder / it for it in parents(name)):
                    if way.is_symlink():
                        raise OSError(0, f"{way} is a link")
                    way.mkdir(exist_ok=True)
                with replacing(target) as partial:
                    shutil.copy(work_dir / name, partial)
            except OSError as error:
                raise SandloopError(
                    f"The result {target} cannot be written: {error.strerror}. "
                    "Choose another folder with --out."
                ) from None

    def _would_change_the_checkout(self, name: str, folder: Path) -> bool:
        """`*.xml` is meant for reports, and not for the `pom.xml` that the next step runs."""
        is_spelled_out = not {name, *parents(name)}.isdisjoint(self.patterns)
        if is_spelled_out or not Path.cwd().is_relative_to(folder):
            return False
        return os.path.lexists(folder / name) and in_checkout(folder / name)
