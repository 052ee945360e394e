"""Which of a block's files were asked for. Both sides go by this one rule."""

from __future__ import annotations

from fnmatch import fnmatchcase

EVERYTHING = "."


def is_wanted(path: str, pattern: str) -> bool:
    """Whether `pattern`, read as a shell would, names this file or a folder that it lies in."""
    parts, names = path.split("/"), pattern.split("/")
    return pattern == EVERYTHING or (len(parts) >= len(names) and all(map(_fits, parts, names)))


def _fits(part: str, name: str) -> bool:
    is_hidden = part.startswith(".") and not name.startswith(".")
    return part == name or (not is_hidden and fnmatchcase(part, name))
