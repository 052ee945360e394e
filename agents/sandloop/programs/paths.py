"""Paths that the caller names in a checkout, where a stranger may have put links."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.guest.tree import PARTIAL, why_left_out
from sandloop_executor.sandbox import StrPath

from ..ci import checkouts


def absolute(named: StrPath) -> Path:
    return Path(os.path.abspath(os.path.expanduser(named)))


def to_read(named: StrPath) -> Path:
    """The real path. A link may lead only to what a copy of the project would hold anyway."""
    real, root, is_direct = _resolve(named)
    if not is_direct and not may_be_copied(real, root):
        raise _misleading(named, real)
    return real


def to_write(named: StrPath) -> Path:
    """The real path, if no link leads there."""
    real, _, is_direct = _resolve(named)
    if not is_direct:
        raise _misleading(named, real)
    return real


def refuse_links_in(options: Mapping[str, Any]) -> None:
    """Hold a command's `files` and `work_dir` to those two rules."""
    for named in options.get("files") or ():
        to_read(named)
    if options.get("work_dir"):
        to_write(options["work_dir"])


def may_be_copied(path: Path, root: Path) -> bool:
    """Whether a copy of the folder `root` would hold `path`."""
    return path.is_relative_to(root) and all(
        why_left_out(part) is None for part in path.relative_to(root).parts
    )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` whole or not at all."""
    partial = path.with_name(os.urandom(4).hex() + PARTIAL)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _resolve(named: StrPath) -> tuple[Path, Path, bool]:
    """The real path, the folder below which links are suspect, and whether there are none."""
    path = absolute(named)
    root = next((it for it in [*checkouts(), Path.cwd()] if path.is_relative_to(it)), path.parent)
    real, real_root = Path(os.path.realpath(path)), Path(os.path.realpath(root))
    return real, real_root, real == real_root / path.relative_to(root)


def _misleading(named: StrPath, real: Path) -> ConfigurationError:
    return ConfigurationError(
        f"{os.fspath(named)} leads through a link to {real}. If you mean that, name it instead."
    )
