"""Tables that are laid out for the eye: empty rows, footnotes, totals and merged cells.

Read as they are, these give a wrong sum and no error. Each function tidies a sample, and gives the
step that does the same to the whole table.
"""

from __future__ import annotations

import re
from collections.abc import Container
from itertools import product
from numbers import Number
from typing import Any

from .table import COLUMNS

EMPTY_ROWS = ".dropna(how='all')"
TOTALS = (r"(?i)\b(?:sub)?totals?\b", r"(?i)^(?:grand |sub)?totals?\W*$")
"""The second is for a table whose data has the word too."""
LARGE = 100
FOOTNOTE = re.compile(
    r"(?i)(?:sources?|(?:foot)?notes?) ?(?::|$)|[*†]|(?:generated|printed|exported) (?:on|at|by) "
)

Merged = Container[tuple[int, int]]
"""The row and column of each cell that is merged into one above it."""


def tidied(frame: Any, merged: Merged, is_whole: bool) -> tuple[Any, str]:
    """A step that was not tried on every row might take data for a total or a footnote."""
    filled = frame.notna().sum(axis=1)
    if is_whole and has_footnotes(frame, filled):
        frame, empty = frame[filled > 1], ".dropna(thresh=2)"
    else:
        frame, empty = frame[filled > 0], EMPTY_ROWS if (filled == 0).any() else ""
    frame, names = with_bare_names(frame)
    if not is_whole:
        return frame, empty + names
    frame, totals = without_totals(frame)
    frame, labels = with_merged_labels(frame, merged)
    return frame, empty + names + totals + labels


def with_bare_names(frame: Any) -> tuple[Any, str]:
    """A model does not see the space in `'Amount '`, however often it is shown."""
    bare = [name.strip() for name in frame.columns if isinstance(name, str)]
    if len(set(bare)) < len(frame.columns) or bare == list(frame.columns):
        return frame, ""
    return frame.rename(columns=str.strip), ".rename(columns=str.strip)"


def has_footnotes(frame: Any, filled: Any) -> bool:
    """Lone texts below the table and an empty row, of which the first says what it is."""
    below = filled[::-1].cummax()[::-1] < 2
    notes = frame[below].stack().dropna()
    return bool(
        len(notes)
        and not below.all()
        and filled[below].iloc[0] == 0
        and not (filled[~below] == 1).any()
        and all(isinstance(it, str) for it in notes)
        and FOOTNOTE.match(notes.iloc[0].strip())
    )


def without_totals(frame: Any) -> tuple[Any, str]:
    columns = frame.iloc[:, :COLUMNS]
    numbers = [values for _, values in columns.items() if values.dtype.kind in "iuf"]
    for (name, values), label in product(list(columns.items())[:3], TOTALS):
        if values.dtype.kind != "O":
            continue
        is_total = values.astype(str).str.contains(label, na=False)
        if 0 < is_total.sum() <= len(frame) / 2 and are_sums(numbers, is_total):
            test = f"t[{name!r}].str.contains(r'{label}', na=False)"
            return frame[~is_total], f".loc[lambda t: ~{test}]"
    return frame, ""


def are_sums(columns: list[Any], is_total: Any) -> bool:
    """A firm may be called Total, and rank third: small numbers add up by chance.

    So every column must, or else one of large numbers, beside which there may be means and shares.
    """
    given = [it for it in columns if it[is_total].notna().any()]
    sums = [it for it in given if add_up(it, is_total)]
    return 0 < len(sums) == len(given) or any(it[is_total].abs().max() >= LARGE for it in sums)


def add_up(numbers: Any, is_total: Any) -> bool:
    """Whether each is the sum of all the rows, or of those since the top or an earlier total.

    Sums may be rounded. One at least has two terms, for a row may well repeat the one above it.
    """
    import numpy

    terms = numbers.where(~is_total, 0).fillna(0)
    running = numpy.column_stack([terms.cumsum(), (terms != 0).cumsum()])
    ends = numpy.vstack([[0, 0], running[is_total.to_numpy()]])
    most_terms = 0
    for n, total in enumerate(numbers[is_total], 1):
        sums, counts = numpy.vstack([ends[n] - ends[:n], running[-1]]).T
        if not (fits := numpy.isclose(sums, total, 1e-3)).any():
            return False
        most_terms = max(most_terms, counts[fits].min())
    return bool(most_terms > 1)


def with_merged_labels(frame: Any, merged: Merged) -> tuple[Any, str]:
    """Not a number, which would then count many times, nor a column that has true gaps too."""
    names = [
        name
        for column, (name, values) in enumerate(frame.iloc[:, :COLUMNS].items())
        if len(gaps := frame.index[values.isna()])
        and all((row, column) in merged and row - 1 in frame.index for row in gaps)
        and not any(isinstance(it, Number) for it in values.dropna())
    ]
    if not names:
        return frame, ""
    return frame.fillna(frame[names].ffill()), f".pipe(lambda t: t.fillna(t[{names!r}].ffill()))"
