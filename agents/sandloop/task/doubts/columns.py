"""The columns that a briefing's previews list, and which of them a task speaks of."""

import re
from typing import NamedTuple

from ..probes.preview.table import is_named

_COLUMN = re.compile(r"^- '([^'\n]+)': (\w+), (?:one of|such as) (.*)", re.MULTILINE)
_QUOTED = re.compile(r"'([^'\n]+)'")
_STEM = 4
_YES_OR_NO = {"y", "n", "yes", "no"}


class Column(NamedTuple):
    name: str
    kind: str
    values: list[str]
    """Of a text column: a few, and each that the task names."""

    def values_in(self, task: str) -> list[str]:
        return [value for value in self.values if is_named(value, task)]

    def is_in(self, task: str) -> bool:
        """By one of its values, or by the start of any word of its name."""
        words = re.findall(r"[a-z]{3,}", self.name.lower()) or [self.name]
        prose = re.sub(r"\S+\.[A-Za-z]\w*", "", task)
        starts = "|".join(re.escape(word[:_STEM]) for word in words)
        return bool(self.values_in(task) or re.search(rf"\b(?:{starts})", prose, re.IGNORECASE))

    @property
    def flag(self) -> str | None:
        """Of a column of yes and no, what it says of a row: `paid`, for `is_paid` or `Paid?`."""
        if self.kind == "boolean" or (self.values and {*map(str.lower, self.values)} <= _YES_OR_NO):
            return " ".join(re.findall("[a-z]+", self.name.lower())).removeprefix("is ")
        return None

    @property
    def in_code(self) -> str:
        """A pattern for it, as in `df['name']` and `df.name`."""
        name = re.escape(self.name)
        return rf"""(?:\[['"]{name}['"]]|\.{name}\b)"""


def columns_in(briefing: str) -> list[Column]:
    found = _COLUMN.findall(briefing)
    return [Column(name, kind, _QUOTED.findall(listed)) for name, kind, listed in found]
