"""A folder that a model may read, and nothing beyond it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.guest.tree import is_virtual_environment, why_left_out

from . import DocumentError


class Folder:
    """What never enters a sandbox, such as a credentials file, is kept from a model too."""

    def __init__(self, base: str | os.PathLike[str]) -> None:
        self.base = Path(base).expanduser().resolve()
        if not self.base.is_dir():
            raise ConfigurationError(f"{base} is not a folder.")

    def find(self, name: str) -> Path:
        """Its real path, with links followed. Raises DocumentError."""
        try:
            # Even to resolve a path on another machine's share, Windows would log in there.
            if (path := self.base / name).drive.lower() == self.base.drive.lower():
                path = path.resolve()
            if not path.is_relative_to(self.base):
                raise DocumentError(f"{name} is outside the folder that may be read.")
            for part in path.relative_to(self.base).parts:
                if (reason := why_left_out(part)) is not None:
                    raise DocumentError(f"{name} is not shown ({reason or 'a cache'}).")
            if path.exists():
                return path
        except (OSError, RuntimeError, ValueError) as error:
            if isinstance(error, DocumentError):
                raise
        raise DocumentError(f"There is no {name:.200} here.")

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.base).as_posix()

    def entries(self, folder: Path) -> list[Path]:
        """Those that `find` would give."""
        shown = []
        for path in sorted(folder.iterdir()):
            with suppress(DocumentError):
                if why_left_out(path.name) is None and (
                    not path.is_symlink() or self.find(str(path))
                ):
                    shown.append(path)
        return shown

    def files(self, top: Path | None = None, recursive: bool = True) -> Iterator[Path]:
        """Hidden ones, installed packages and linked folders are passed over."""
        waiting = [top or self.base]
        while waiting:
            with suppress(OSError):
                for path in self.entries(waiting.pop()):
                    if path.name.startswith((".", "~$")) or path.name == "node_modules":
                        continue
                    if path.is_file():
                        yield path
                    elif recursive and not (path.is_symlink() or is_virtual_environment(str(path))):
                        waiting.append(path)
