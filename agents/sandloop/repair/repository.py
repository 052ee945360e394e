"""Copying a repository without running anything that it names."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.guest import tree
from sandloop_executor.omissions import Omissions

_LIST = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
# Listing files runs no filter, pager or hook. It can start a file monitor, and fetch an object.
_NO_MONITOR = ("-c", "core.fsmonitor=")
_NO_FETCH = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


def top_of(path: Path) -> Path | None:
    """The root of the git repository that `path` lies in."""
    return next((it for it in [path, *path.parents] if (it / ".git").exists()), None)


def copy_repository(source: Path, target: Path) -> list[str]:
    """Copy what git would list. Returns notes on what was left out of that."""
    names = sorted(set(_listed(source)))
    if not 0 < len(names) <= tree.MAX_ENTRIES:
        raise ConfigurationError(
            f"{source} holds {len(names):,} files that git does not ignore. "
            f"Name a project's folder, with at most {tree.MAX_ENTRIES:,}."
        )
    omissions = Omissions()

    @cache
    def why_left_out(name: str) -> str | None:
        folder, _, last = name.rpartition("/")
        if folder and (reason := why_left_out(folder)) is not None:
            return reason
        path = source / name
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            return tree.NOT_PLAIN if os.path.lexists(path) else tree.LITTER
        if path.is_dir() and tree.is_virtual_environment(str(path)):
            return tree.VIRTUAL_ENVIRONMENT
        return tree.why_left_out(last)

    for name in names:
        if (reason := why_left_out(name)) is not None:
            omissions.add(name, reason)
            continue
        try:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / name, target / name)
        except PermissionError:
            omissions.add(name, tree.UNREADABLE)
        except OSError as error:
            raise ConfigurationError(f"{name} cannot be copied to {target}: {error}.") from error
    return omissions.take_notes()


def _listed(folder: Path) -> Iterator[str]:
    for name in _git_list(folder):
        path = folder / name
        if not path.is_dir() or path.is_symlink():
            yield name
        elif (path / ".git").exists():  # A submodule, which git lists as one entry.
            yield from (f"{name.rstrip('/')}/{inner}" for inner in _listed(path))


def _git_list(folder: Path) -> list[str]:
    if top_of(folder):
        listing = _git(folder, *_LIST)
    else:  # Its .gitignore files still count.
        with tempfile.TemporaryDirectory() as empty:
            _git(folder, "init", "--quiet", "--bare", "--template=", empty)
            listing = _git(folder, f"--git-dir={empty}", "--work-tree=.", *_LIST)
    return [os.fsdecode(name) for name in listing.split(b"\0") if name]


def _git(folder: Path, *arguments: str) -> bytes:
    # In a hook, these would point at another repository.
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    env = {name: it for name, it in os.environ.items() if name not in elsewhere} | _NO_FETCH
    command = ["git", "-C", str(folder), *_NO_MONITOR, *arguments]
    try:
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:
        raise ConfigurationError("`fix` needs git, to list the files. Install it.") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise ConfigurationError(f"git cannot list the files of {folder}: {said}")
    return done.stdout
