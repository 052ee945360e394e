"""The documents that `docs_path` names."""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sandloop_executor.bridge import block_on

from ..documents import DocumentError
from ..documents.download import Download, download, is_url, without_secrets
from ..documents.folder import Folder
from ..documents.reading import content_of
from .config import RetrieveConfig

_GUESSED_SIZE = 100_000


@dataclass(frozen=True, slots=True)
class Source:
    key: str
    """The same on every run: a file's real path, or a URL's digest."""
    name: str
    """What a model and a reader are told. It says nothing of the folders above `docs_path`."""
    size: int
    fetch: Callable[[], Download]


def sources_at(place: str, config: RetrieveConfig) -> Iterator[Source]:
    """Raises DocumentError if there is nothing there."""
    top = Path(place)
    if is_url(place):
        key = f"url:{hashlib.sha256(_legible(place).encode()).hexdigest()}"
        fetch = partial(_download, place, config)
        yield Source(key, _legible(without_secrets(place)), _GUESSED_SIZE, fetch)
    elif os.path.isdir(top):  # Path's own raises for a name that is too long or forbidden.
        suffixes = config.suffixes
        for path in Folder(top).files(recursive=config.recursive):
            if path.suffix.lower() in suffixes:
                yield _file(path, path.relative_to(top.parent).as_posix())
    elif os.path.exists(top):
        yield _file(top, top.name)
    else:
        raise DocumentError(f"`docs_path` names {place:.300}, which does not exist or is locked.")


def _file(path: Path, name: str) -> Source:
    def fetch() -> Download:
        return Download(content_of(path, name), path.suffix, None)

    return Source(_legible(str(path)), _legible(name), path.stat().st_size, fetch)


def _legible(name: str) -> str:
    """A name from an old archive need not be UTF-8, and a store takes nothing else."""
    return name.encode(errors="backslashreplace").decode()


def _download(url: str, config: RetrieveConfig) -> Download:
    return block_on(download(url, config.allow))
