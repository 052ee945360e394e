"""The documents that `docs_path` names."""

import hashlib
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
    if is_url(place):
        key = f"url:{hashlib.sha256(place.encode()).hexdigest()}"
        fetch = partial(_download, place, config)
        yield Source(key, without_secrets(place), _GUESSED_SIZE, fetch)
    elif (top := Path(place)).is_dir():
        suffixes = config.suffixes
        for path in Folder(top).files(recursive=config.recursive):
            if path.suffix.lower() in suffixes:
                yield _file(path, path.relative_to(top.parent).as_posix())
    elif top.exists():
        yield _file(top, top.name)
    else:
        raise DocumentError(f"`docs_path` names {place}, which does not exist.")


def _file(path: Path, name: str) -> Source:
    def fetch() -> Download:
        return Download(content_of(path, name), path.suffix, None)

    return Source(str(path), name, path.stat().st_size, fetch)


def _download(url: str, config: RetrieveConfig) -> Download:
    return block_on(download(url, config.allow))
