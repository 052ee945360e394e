"""Cutting text into pieces of a size, at the most natural places."""

import re
from collections.abc import Iterator, Sequence

PARAGRAPHS = ("\n\n", "\n", ". ", " ")
"""Where to cut, best first."""
LINES = PARAGRAPHS[1:]

_HEADING = re.compile(r"\n(?=#{1,6} )")


def pieces(text: str, size: int, breaks: Sequence[str] = PARAGRAPHS) -> Iterator[str]:
    """Each has at most `size` characters, and together they are the text."""
    start = 0
    while len(text) - start > size:
        end = start + size
        for mark in breaks:
            if (found := text.rfind(mark, start + size // 3, end)) >= 0:
                end = found + len(mark)
                break
        yield text[start:end]
        start = end
    yield text[start:]


def chunks(text: str, size: int, breaks: Sequence[str] = PARAGRAPHS) -> Iterator[str]:
    """A Markdown heading starts a new one, so an edit changes only its own section's chunks."""
    for section in _sections(text, least=size // 4):
        yield from filter(None, (it.strip() for it in pieces(section, size, breaks)))


def _sections(text: str, least: int) -> Iterator[str]:
    start = 0
    for heading in _HEADING.finditer(text):
        if heading.end() - start >= least:
            yield text[start : heading.end()]
            start = heading.end()
    yield text[start:]
