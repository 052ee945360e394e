"""Files in a work directory, by names that clients give. All of it blocks: use a thread."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.guest.tree import open_to_read
from sandloop_executor.workdir import checked_name, is_confined

from .refusals import NotFound
from .schemas import FileInfo, FileList

MOST_FILES = 10_000


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    content: BinaryIO


def plain_file(folder: Path, name: str) -> Path:
    """Raises NotFound unless `name` is a plain file in `folder`, with no link on the way to it."""
    with suppress(OSError):
        if is_confined(name):
            path = folder.resolve() / name
            if stat.S_ISREG(path.lstat().st_mode) and path.resolve() == path:
                return path
    raise missing(name)


def open_file(folder: Path, name: str) -> BinaryIO:
    try:
        return open(open_to_read(str(plain_file(folder, name))), "rb")
    except OSError:
        raise missing(name) from None


def missing(name: str) -> NotFound:
    return NotFound(f"There is no file {name[:200]!r} in this work directory.")


def names_in(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders.sort()
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in sorted(files))


def listing(folder: Path, names: Iterable[str]) -> FileList:
    def found() -> Iterator[FileInfo]:
        for name in names:
            with suppress(NotFound, OSError):
                yield FileInfo(path=name, size=plain_file(folder, name).stat().st_size)

    files = list(islice(found(), MOST_FILES + 1))
    return FileList(files=files[:MOST_FILES], truncated=len(files) > MOST_FILES)


def save(uploads: Sequence[Upload], folder: Path) -> list[Path]:
    """Write them into a new folder, and return what is then at its top."""
    for upload in uploads:
        path = folder / checked_name(upload.name)
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                shutil.copyfileobj(upload.content, file)
        except (FileExistsError, NotADirectoryError):
            raise ConfigurationError(
                f"The name {upload.name!r} is taken by another upload. Rename one."
            ) from None
        except OSError as error:
            raise ConfigurationError(
                f"The upload {upload.name!r} cannot be saved: {error.strerror}."
            ) from error
    return sorted(folder.iterdir()) if uploads else []
