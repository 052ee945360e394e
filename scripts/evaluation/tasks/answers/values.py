"""Answers that are one value."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from .reading import decoded, is_close

# Digits that are part of a word, as in `Q3` or `float64`, are not numbers.
_NUMBER = re.compile(r"(?<![\w.])-?(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[+-]?\d+)?")
_PANDAS_FOOTER = re.compile(r"^(Name: .*)?dtype: \w+$", re.MULTILINE)
_INDEX = 0


@dataclass(frozen=True)
class Number:
    value: float
    quoting: Collection[float] = ()
    """Numbers from the task's wording, which a label may repeat."""

    def fault(self, content: bytes) -> str | None:
        text = decoded(content)
        if _is_table(text):
            return "a table where one number was asked for"
        numbers = (float(it.replace(",", "")) for it in _NUMBER.findall(text))
        found = [it for it in numbers if it not in (_INDEX, *self.quoting)]
        if len(found) == 1 and is_close(found[0], self.value):
            return None
        return f"{text.strip()[:80]!r} is not {self.value:.2f}"


@dataclass(frozen=True)
class Name:
    value: str
    among: Collection[str]

    def fault(self, content: bytes) -> str | None:
        text = decoded(content)
        if _is_table(text):
            return "a table where one name was asked for"
        found = {it for it in self.among if re.search(rf"\b{re.escape(it)}\b", text, re.IGNORECASE)}
        return None if found == {self.value} else f"{text.strip()[:80]!r} is not {self.value}"


@dataclass(frozen=True)
class Json:
    value: object

    def fault(self, content: bytes) -> str | None:
        try:
            found = json.loads(decoded(content))
        except ValueError:
            return "not JSON"
        return None if _is_same(found, self.value) else "JSON with other values"


def _is_table(text: str) -> bool:
    """Whether there is more than a header and one line."""
    return sum(bool(line.strip()) for line in _PANDAS_FOOTER.sub("", text).splitlines()) > 2


def _is_same(found: object, expected: object) -> bool:
    match found, expected:
        case dict(), dict():
            return found.keys() == expected.keys() and all(
                _is_same(found[key], expected[key]) for key in expected
            )
        case list(), list():
            return len(found) == len(expected) and all(map(_is_same, found, expected))
        case int() | float(), int() | float():
            return is_close(found, expected)
    return found == expected
