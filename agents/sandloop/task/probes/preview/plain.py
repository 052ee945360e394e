"""Files as text."""

from __future__ import annotations

import codecs
import itertools
import os
from collections.abc import Iterable

ROWS = 3
LINE = 300
SAMPLED_ROWS = 50_000
SAMPLED_BYTES = 16 * 1024 * 1024


def look(path: str) -> str:
    content, encoding, is_whole = read(path)
    if "\0" in content:
        return f"is a binary file of {os.path.getsize(path):,} bytes."
    lines = content.splitlines()
    extent = f"{len(lines)} lines" if is_whole else f"{os.path.getsize(path):,} bytes"
    in_encoding = "" if encoding == "utf-8" else f" in the encoding {encoding}"
    # Source code is of no use by its first lines.
    shown = 60 if path.endswith((".py", ".sh", ".js", ".sql", ".md")) else ROWS
    first = itertools.islice(filter(str.strip, lines), shown)
    start = "\n".join(line[:LINE] + (" ..." if len(line) > LINE else "") for line in first)
    return f"has {extent}{in_encoding}. It starts:\n{start}"


def read(path: str) -> tuple[str, str, bool]:
    """The file's start, its encoding, and whether that is all of it."""
    with open(path, "rb") as file:
        start = file.read(SAMPLED_BYTES)
    marks = {
        codecs.BOM_UTF8: "utf-8-sig",
        codecs.BOM_UTF16_LE: "utf-16",
        codecs.BOM_UTF16_BE: "utf-16",
    }
    encoding = next((name for mark, name in marks.items() if start.startswith(mark)), "utf-8")
    try:
        content = codecs.getincrementaldecoder(encoding)().decode(start)
    except UnicodeError:  # What spreadsheets on Windows save.
        content, encoding = start.decode("cp1252", "replace"), "cp1252"
    return content.replace("\r\n", "\n").replace("\r", "\n"), encoding, len(start) < SAMPLED_BYTES


def sampled_lines(path: str) -> tuple[list[str], str, bool]:
    """The first whole lines, the call that opens the file, and whether that is all of them."""
    content, encoding, is_whole = read(path)
    lines = content.removesuffix("\n").split("\n")[: None if is_whole else -1]
    return lines[:SAMPLED_ROWS], opening(path, encoding), is_whole and len(lines) <= SAMPLED_ROWS


def opening(path: str, encoding: str) -> str:
    return f"open({path!r})" if encoding == "utf-8" else f"open({path!r}, encoding={encoding!r})"


def some(names: Iterable[str], count: int) -> str:
    first = list(itertools.islice(names, count + 1))
    return ", ".join(first[:count]) + (", ..." if first[count:] else "")


def shared_start(texts: Iterable[str]) -> str:
    alike = itertools.takewhile(lambda letters: len(set(letters)) == 1, zip(*texts))
    return "".join(letters[0] for letters in alike)


def stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
