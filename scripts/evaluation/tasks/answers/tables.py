"""Answers that are tables."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from .reading import decoded, is_close

Cell = float | str
Cells = Sequence[Cell]

_SPARE_COLUMNS = 2
"""An index, and one column that was worked out on the way."""
_AMOUNT = re.compile(r"[$£€]?(-?[\d,]*\d(?:\.\d+)?(?:e[+-]?\d+)?)")


@dataclass(frozen=True)
class Table:
    """Columns are known by their values, so the header and their order are free."""

    value: pd.DataFrame | pd.Series
    """A series stands for two columns: its index and its values."""
    ordered: bool = False

    def fault(self, content: bytes) -> str | None:
        is_series = isinstance(self.value, pd.Series)
        expected = _rows(self.value.to_csv(index=is_series, header=False))
        try:
            found = _rows(decoded(content))
        except csv.Error:
            return "not CSV"
        if len(found) == len(expected) + 1:
            del found[0]
        if len(found) != len(expected):
            return f"{len(found)} lines for {len(expected)} rows"
        columns = list(itertools.zip_longest(*found, fillvalue=""))
        if len(columns) > len(expected[0]) + _SPARE_COLUMNS:
            return f"{len(columns)} columns for {len(expected[0])}"

        candidates = [
            [column for column in columns if _is_same(_sorted(column), _sorted(wanted))]
            for wanted in zip(*expected, strict=True)
        ]
        for choice in itertools.product(*candidates):
            if _is_same(self._cells(zip(*choice, strict=True)), self._cells(expected)):
                return None
        return "rows that are mixed up or out of order" if all(candidates) else "other values"

    def _cells(self, rows: Iterable[Cells]) -> Cells:
        if not self.ordered:
            rows = sorted(rows, key=lambda row: [_rank(cell) for cell in row])
        return [cell for row in rows for cell in row]


def _rows(text: str) -> list[Cells]:
    first_line = text.lstrip().partition("\n")[0]
    separator = next((it for it in "\t;" if it in first_line), ",")
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    return [[_cell(it, decimal_comma=separator == ";") for it in row] for row in rows if row]


def _cell(text: str, *, decimal_comma: bool) -> Cell:
    text = text.strip().removesuffix(" 00:00:00")
    if amount := _AMOUNT.fullmatch(text.replace(",", ".") if decimal_comma else text):
        return float(amount[1].replace(",", ""))
    return text


def _rank(cell: Cell) -> tuple[bool, Cell]:
    return isinstance(cell, str), cell


def _sorted(cells: Cells) -> Cells:
    return sorted(cells, key=_rank)


def _is_same(found: Cells, expected: Cells) -> bool:
    return all(
        is_close(a, b) if isinstance(a, float) and isinstance(b, float) else a == b
        for a, b in zip(found, expected, strict=True)
    )
