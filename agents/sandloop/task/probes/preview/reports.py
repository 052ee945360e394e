"""Tables that are laid out for the eye: empty rows, footnotes, totals and merged cells.

Read as they are, these give a wrong sum and no error. Each function tidies a sample, and gives the
step that does the same to the whole table.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from .table import COLUMNS

EMPTY_ROWS = ".dropna(how='all')"
TOTAL = r"(?i)\b(?:sub)?totals?\b"

Merged = Container[tuple[int, int]]
"""The row and column of each cell that is merged into one above it."""


def tidied(frame: Any, merged: Merged) -> tuple[Any, str]:
    frame, empty = without_empty_rows(frame)
    frame, totals = without_totals(frame)
    frame, labels = with_merged_labels(frame, merged)
    return frame, empty + totals + labels


def without_empty_rows(frame: Any) -> tuple[Any, str]:
    """A footnote is a lone text below the table, with an empty row between them."""
    filled = frame.notna().sum(axis=1)
    below = filled[::-1].cummax()[::-1] < 2
    notes = frame[below].stack().dropna()
    if (
        len(notes)
        and not below.all()
        and filled[below].iloc[0] == 0
        and not (filled[~below] == 1).any()
        and all(isinstance(it, str) for it in notes)
    ):
        return frame[filled > 1], ".dropna(thresh=2)"
    return frame[filled > 0], EMPTY_ROWS if (filled == 0).any() else ""


def without_totals(frame: Any) -> tuple[Any, str]:
    columns = frame.iloc[:, :COLUMNS]
    numbers = [values for _, values in columns.items() if values.dtype.kind in "iuf"]
    for name, values in list(columns.items())[:3]:
        if values.dtype.kind != "O":
            continue
        is_total = values.astype(str).str.contains(TOTAL, na=False)
        if 0 < is_total.sum() <= len(frame) / 2 and any(add_up(it, is_total) for it in numbers):
            test = f"t[{name!r}].str.contains(r'{TOTAL}', na=False)"
            return frame[~is_total], f".loc[lambda t: ~{test}]"
    return frame, ""


def add_up(numbers: Any, is_total: Any) -> bool:
    """Whether each is the sum of all the rows, or of those since the top or an earlier total.

    A firm may be called Total. Sums may be rounded.
    """
    import numpy

    running = numbers.where(~is_total, 0).fillna(0).cumsum()
    ends = numpy.append(0, running[is_total])
    return all(
        numpy.isclose(numpy.append(ends[n + 1] - ends[: n + 1], running.iloc[-1]), it, 1e-3).any()
        for n, it in enumerate(numbers[is_total])
    ) and bool(numbers[is_total].any())


def with_merged_labels(frame: Any, merged: Merged) -> tuple[Any, str]:
    """Not a number, which would then count many times, nor a column that has true gaps too."""
    names = [
        name
        for column, (name, values) in enumerate(frame.iloc[:, :COLUMNS].items())
        if values.dtype.kind in "OM"
        and len(gaps := frame.index[values.isna()])
        and all((row, column) in merged for row in gaps)
    ]
    if not names:
        return frame, ""
    return frame.fillna(frame[names].ffill()), f".pipe(lambda t: t.fillna(t[{names!r}].ffill()))"
