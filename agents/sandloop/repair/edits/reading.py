"""The edits in a reply: code, search-and-replace pairs, and the hunks of a diff."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

_PAIR = re.compile(
    r"^[ \t]*<{4,} ?SEARCH.*\n(?P<old>(?s:.*?))^[ \t]*={4,}[ \t]*\n"
    r"(?P<new>(?s:.*?))^[ \t]*>{4,} ?REPLACE.*",
    re.MULTILINE,
)
_HEADING = re.compile(
    r"^[ \t]*(?:#|//) ?file(?:name)?:[ \t]*`?(\S.*?)`?[ \t]*(?:\n|\Z)", re.MULTILINE | re.IGNORECASE
)
_PATH_COMMENT = re.compile(r"\A\s*# ?([\w./-]+\.py)[ \t]*\n")
_PATH_LINE = re.compile(
    r"^[#*` ]*(?:File(?:name)?:[*` ]*)?([\w./-]+\.[a-z]+)[*`: ]*$", re.MULTILINE
)
_DIFF_FILE = re.compile(r"^--- .*\n\+\+\+ (?:b/)?([^\t\n]+).*\n", re.MULTILINE)
_BARE_CODE = re.compile(
    r"^[ \t]*(?:# ?[Ff]ile|--- |diff |@\w|@@|(?:async )?def \w+\(|class \w+[(:]|[A-Za-z_]\w* = "
    r"|import [\w.]+[ \t]*(?:$|,|#|as )|from \S+ import )",
    re.MULTILINE,
)
_SENTENCE = re.compile(r"\n\n(?=[A-Z][a-z]*,? [A-Za-z`'][^\n]*[.:]$)", re.MULTILINE)
_PYTHON = ("", "python", "py", "python3")


class BadEdit(Exception):
    """Its message is for the model."""


@dataclass(frozen=True, slots=True)
class Code:
    path: str | None
    text: str


@dataclass(frozen=True, slots=True)
class Replacement:
    path: str | None
    old: str
    new: str


Edit = Code | Replacement


def read_edits(reply: str) -> list[Edit]:
    reply = re.sub(r"\r\n?", "\n", reply)
    if pairs := list(_PAIR.finditer(reply)):
        return [*_pairs(reply, pairs), *_blocks(_PAIR.sub("", reply), only_named=True)]
    return list(_blocks(reply, only_named=False))


def _pairs(reply: str, pairs: list[re.Match[str]]) -> Iterator[Replacement]:
    path, start = None, 0
    for pair in pairs:
        before, start = reply[start : pair.start()], pair.end()
        path = [path, *(_HEADING.findall(before) or _PATH_LINE.findall(before))][-1]
        yield Replacement(path, pair["old"], pair["new"])


def _blocks(reply: str, only_named: bool) -> Iterator[Edit]:
    lines = reply.split("\n")
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(reply)
    fences = [
        (it.info.strip().partition(" ")[0].lower(), it.content, "\n".join(lines[: it.map[0]]))
        for it in tokens
        if it.type == "fence" and it.map
    ]
    if bare := None if fences or only_named else _BARE_CODE.search(reply):
        fences = [("", f"{reply[bare.start() :]}\n", reply[: bare.start()])]
    for tag, text, before in fences:
        caption = before.rstrip().rpartition("\n")[2]
        named = _HEADING.match(caption) or _PATH_LINE.match(caption)
        path = named[1] if named else None
        if tag in ("diff", "patch") or _DIFF_FILE.search(text):
            yield from _hunks(text, path)
            continue
        for code in _files(text, path if tag in _PYTHON or not _is_python(path) else None):
            is_left_over = only_named and not (code.path and code.text.strip())
            if not is_left_over and (code.path or (tag in _PYTHON and code.text.strip())):
                is_amid_prose = bare and _is_python(code.path or ".py")
                yield Code(code.path, _without_prose(code.text)) if is_amid_prose else code


def _without_prose(code: str) -> str:
    """Up to the paragraph that explains it, unless that is inside a string."""
    for sentence in _SENTENCE.finditer(code):
        before = code[: sentence.start()]
        if not (before.count('"""') % 2 or before.count("'''") % 2):
            return f"{before}\n"
    return code


def _is_python(path: str | None) -> bool:
    return bool(path and path.endswith(".py"))


def _files(text: str, path: str | None) -> Iterator[Code]:
    first, *rest = _HEADING.split(_PATH_COMMENT.sub(r"# filename: \1\n", text))
    if first.strip():
        yield Code(path, first)
    yield from map(Code, rest[::2], rest[1::2])


def _hunks(diff: str, path: str | None) -> Iterator[Replacement]:
    """A model's line numbers are seldom right, so each hunk is found by its text."""
    first, *rest = _DIFF_FILE.split(re.sub(r"(?m)^(diff --git|index|new file) .*\n", "", diff))
    for name, body in zip([path, *rest[::2]], [first, *rest[1::2]], strict=True):
        for hunk in re.split(r"(?m)^@@.*\n", body):
            lines = [line or " " for line in hunk.rstrip("\n").split("\n")]
            old = "".join(f"{line[1:]}\n" for line in lines if line[0] in " -")
            new = "".join(f"{line[1:]}\n" for line in lines if line[0] in " +")
            if old != new:
                yield Replacement(name, old, new)
