"""A long text, read a page at a time."""

import re
import unicodedata
from bisect import bisect_right
from itertools import accumulate

from . import DocumentError
from .chunking import LINES, pieces

PAGE_SIZE = 4000


class Pager:
    def __init__(self, title: str, text: str) -> None:
        self.title, self._text = title, text
        self._starts = [0, *accumulate(map(len, pieces(text, PAGE_SIZE, LINES)))]
        self.number = 1

    @property
    def length(self) -> int:
        return len(self._starts) - 1

    def show(self, number: int) -> str:
        if not 1 <= number <= self.length:
            raise DocumentError(f"There is no page {number}: {self.title} has {self.length}.")
        self.number = number
        text = self._text[self._starts[number - 1] : self._starts[number]].strip("\n")
        return f"{self.title}, page {number} of {self.length}:\n{text or '(empty)'}"

    def find(self, wanted: str, onward: bool = False) -> str:
        """The first page that has it, or `onward` the next, going round at the end."""
        pattern = loosely(wanted)
        start = self._starts[self.number] if onward else 0
        if not (found := pattern.search(self._text, start) or pattern.search(self._text)):
            raise DocumentError(f"{wanted!r} is not in {self.title}.")
        return self.show(bisect_right(self._starts, found.start()))


def loosely(wanted: str) -> re.Pattern[str]:
    """In any case, and across line breaks."""
    if not wanted.strip():
        raise DocumentError("Give some text to look for.")
    words = unicodedata.normalize("NFC", wanted).split()
    return re.compile(r"\s+".join(map(re.escape, words)), re.IGNORECASE)
