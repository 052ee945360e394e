"""Changes to files: as a patch for `git apply`, and made directly."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from difflib import SequenceMatcher, unified_diff
from pathlib import Path

from sandloop_executor.errors import SandloopError

from .syntax import lines_of


class ApplyError(SandloopError):
    """A fix could not be applied, and nothing was changed."""


@dataclass(frozen=True, slots=True)
class Change:
    """The texts are exact: they keep their line ends, and bytes that are not UTF-8."""

    path: str
    old: str | None
    new: str


def read(path: Path) -> str | None:
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else None


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def with_line_ends_of(old: str, new: str) -> str:
    """`new` has plain newlines. The lines that it shares with `old` stay as they were."""
    before, after = lines_of(old), lines_of(new)
    end = "\r\n" if 2 * old.count("\r\n") > len(before) - 1 and "\r\n" in old else "\n"
    was, now = ([line.rstrip("\r\n") for line in lines] for lines in (before, after))
    lines = [line + end for line in now]
    for start, target, size in SequenceMatcher(None, was, now).get_matching_blocks():
        for offset, line in enumerate(before[start : start + size]):
            if line.endswith("\n"):
                lines[target + offset] = line
    text = "".join(lines)
    return text.removesuffix(end) if old and not old.endswith("\n") else text


def as_patch(changes: Sequence[Change], prefix: str) -> str:
    """`prefix` leads from the top of the git repository to the folder that the paths are in."""
    return "".join(line for change in changes for line in _diff(change, prefix + change.path))


def apply(changes: Sequence[Change], root: Path) -> None:
    """Raises ApplyError, with nothing changed, unless every file is still as it was."""
    try:
        if stale := [it.path for it in changes if not _is_as_it_was(it, root)]:
            raise ApplyError(
                f"The fix was not applied, because {', '.join(stale)} changed in the meantime. "
                "Merge the patch by hand, or run the fix again."
            )
        with ExitStack() as undo:
            for change in changes:
                _make_folders(root / change.path, undo)
                write(root / change.path, change.new)
                undo.callback(write, root / change.path, change.old)
            undo.pop_all()
    except OSError as error:
        raise ApplyError(f"The fix was not applied: {error}.") from error


def _diff(change: Change, path: str) -> Iterator[str]:
    old, new = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    yield f"diff --git {old} {new}\n"
    if change.old is None:
        old = "/dev/null"
        yield "new file mode 100644\n"
    for line in unified_diff(lines_of(change.old or ""), lines_of(change.new), old, new):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _quoted(path: str) -> str:
    name = os.fsencode(path)
    escaped = "".join(
        chr(it) if 32 <= it < 127 and it not in b'"\\' else f"\\{it:03o}" for it in name
    )
    return path if escaped == path and " " not in path else f'"{escaped}"'


def _is_as_it_was(change: Change, root: Path) -> bool:
    path = root / change.path
    is_linked = path.resolve() != root.resolve() / change.path
    return not is_linked and not path.is_dir() and read(path) == change.old


def _make_folders(file: Path, undo: ExitStack) -> None:
    for folder in reversed(file.parents):
        if not folder.exists():
            folder.mkdir()
            undo.callback(folder.rmdir)


def write(path: Path, text: str | None) -> None:
    """Whole or not at all. None removes the file."""
    if text is None:
        path.unlink(missing_ok=True)
        return
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, path.name)
        partial.write_bytes(encoded(text))
        with suppress(FileNotFoundError):
            shutil.copymode(path, partial)
        partial.replace(path)
