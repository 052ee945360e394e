"""Telling which files a plain `pip install` reads. Whatever is in doubt counts as all of them."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from .inputs import Inputs

_PIP = re.compile(r"\s*(?:pip3?|python3? -m pip) install\s(?P<arguments>[^$`]*)")
_HARMLESS = {"-q", "-qq", "--quiet", "-U", "--upgrade", "--pre", "--no-deps", "--require-hashes"}
_NAMES_A_FILE = ("-r", "--requirement", "-c", "--constraint")
_REQUIREMENT = re.compile(r"\w[\w.-]*+\s*+(?:\[[\w, .-]*+\])?\s*+(?:[<>=!~;][^/@$]*+)?")
_ARCHIVE = re.compile(r"\.(?:whl|zip|tar|tgz|tbz|txz|gz|bz2|xz)\b")
_LARGEST = 2**22


class _InDoubt(ValueError):
    pass


def files_read_by(command: str, inputs: Inputs) -> set[str] | None:
    """The requirements files, if the command only installs packages by name. Otherwise None."""
    read: set[str] = set()
    try:
        unread = [name for step in re.split("&&|\n", command) for name in _named_in_step(step)]
        while unread:
            if (name := posixpath.normpath(unread.pop())) not in read:
                read.add(name)
                unread += _named_in_file(name, inputs)
    except (ValueError, OSError):
        return None
    return read


def _named_in_step(step: str) -> Iterator[str]:
    if not step.strip():
        return
    if not (found := _PIP.fullmatch(step)):
        raise _InDoubt
    lexer = shlex.shlex(found["arguments"], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    for word in lexer:
        if word in _NAMES_A_FILE:
            yield next(lexer, "")
        elif word not in _HARMLESS:
            _check_is_by_name(word)


def _named_in_file(name: str, inputs: Inputs) -> Iterator[str]:
    if name not in inputs.files or (path := Path(inputs.files[name])).stat().st_size > _LARGEST:
        raise _InDoubt
    for line in path.read_text("utf-8-sig").replace("\\\n", " ").splitlines():
        words = re.sub(r"(?:^|\s)(?:#.*|--hash[= ]\S+)", "", line).split()
        if len(words) == 2 and words[0] in _NAMES_A_FILE:
            yield posixpath.join(posixpath.dirname(name), words[1])
        elif words:
            _check_is_by_name(" ".join(words))


def _check_is_by_name(requirement: str) -> None:
    if not _REQUIREMENT.fullmatch(requirement) or _ARCHIVE.search(requirement):
        raise _InDoubt
