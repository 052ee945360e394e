"""What the code does and the task does not speak of. A small model uses whatever it is shown."""

import re
from collections.abc import Iterator

from .columns import Column, columns_in
from .omissions import without_comments

_LONGEST_CODE = 3
"""A task has other words for a value such as `F` or `yes`."""
_KEYS = re.compile(r"\.groupby\(\[([^]]*,[^]]*)]")
_SEVERAL_KEYS = re.compile(
    r"\b(?:by|each|per|every) [^.,?]{1,40} (?:and|by|each|per|every)\b|\b(?:dai|week|month|year)ly",
    re.IGNORECASE,
)
_WANTS_A_PRODUCT = re.compile(
    r"\b(?:times|multipl|product of|weight|revenue|worth|value|cost|sales|turnover|income|earn"
    r"|spen[dt]|pa[iy]|wage|amount|money|profit|price|bill|area|volume)"
    r"|[*\N{MULTIPLICATION SIGN}$£€]",
    re.IGNORECASE,
)


def additions(task: str, briefing: str, code: str) -> Iterator[str]:
    code = without_comments(code)
    columns = columns_in(briefing)
    asked = [it for it in columns if it.is_in(task)]
    if not asked:
        return  # The task has other words for the data, so nothing follows from a missing one.
    unasked = [it for it in columns if it not in asked]
    wanted = " and ".join(dict.fromkeys(repr(it.name) for it in asked if _is_compared(it, code)))
    speaks_as_the_data = any(it.values_in(task) for it in asked)
    if wanted and speaks_as_the_data and any(_selects_by(it, code) for it in unasked):
        yield f"Unless the task sets another condition, select by {wanted} alone."
    for keys in _KEYS.findall(code):
        wanted_keys, others = ([it for it in side if _is_in(it, keys)] for side in (asked, unasked))
        if len(wanted_keys) == 1 and others and not _SEVERAL_KEYS.search(task):
            key = wanted_keys[0].name
            yield f"If the task wants one result for each {key!r}, group by that alone."
    numbers = [it for it in columns if it.kind in ("integer", "number")]
    factor = "|".join(it.in_code for it in numbers)
    is_multiplied = numbers and re.search(rf"(?:{factor}) ?\* ?\w+(?:{factor})", code)
    if is_multiplied and not _WANTS_A_PRODUCT.search(task):
        yield "Unless the task needs a product, use one column's own numbers as they are."


def _selects_by(column: Column, code: str) -> bool:
    """By a value that the preview happens to show."""
    shown = "|".join(re.escape(it) for it in column.values if len(it) > _LONGEST_CODE)
    test = r"(?: ?[=!]= ?|\.isin\(\[|\.str\.(?:contains|startswith)\()"
    return bool(shown and re.search(rf"""{column.in_code}{test}['"](?:{shown})['"]""", code))


def _is_compared(column: Column, code: str) -> bool:
    return bool(re.search(rf"{column.in_code}(?: ?[=!<>]|\.(?:isin|str|dt|between))", code))


def _is_in(column: Column, keys: str) -> bool:
    return f"'{column.name}'" in keys or f'"{column.name}"' in keys
