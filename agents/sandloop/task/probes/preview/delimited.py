"""CSV and its kin, with any separator, decimal mark, encoding or title rows."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from . import cells, plain
from .table import Preview

DECIMAL_COMMA = re.compile(r"-?[\d.]*\d,(?:\d{1,2}|\d{4,})|-?(?:0|\d{4,}|[\d.]*\.\d{3}),\d+")
"""Not 1,234, which could as well be a thousand."""
THOUSANDS_COMMA = re.compile(r"-?\d{1,3}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,})")


def look(path: str, task: str, least_regularity: float = 0) -> Preview:
    import pandas  # type: ignore[import-untyped]

    content, encoding, _ = plain.read(path)
    readings = {mark: records(content, mark) for mark in ",;\t|"}
    separator = max(readings, key=lambda mark: regularity(readings[mark]))
    sample = readings[separator]
    if regularity(sample)[0] < least_regularity:
        return []
    values = [cell.strip() for record in sample for cell in record]
    options: dict[str, Any] = {"sep": separator} if separator != "," else {}
    if any(map(DECIMAL_COMMA.fullmatch, values)):
        options["decimal"] = ","
        if separator != "," and any(re.fullmatch(r"-?\d{1,3}(\.\d{3})+,\d+", it) for it in values):
            options["thousands"] = "."
    elif any(map(THOUSANDS_COMMA.fullmatch, values)):
        options["thousands"] = ","
    if any(cell.startswith(" ") for record in sample for cell in record[1:]):
        options["skipinitialspace"] = True
    if not encoding.startswith("utf-8"):
        options["encoding"] = encoding
    return [cells.read(pandas.read_csv, path, {**options, **header_options(sample)}, task)]


def records(content: str, separator: str) -> list[list[str]]:
    return list(itertools.islice(csv.reader(io.StringIO(content), delimiter=separator), 200))


def regularity(sample: Sequence[Sequence[str]]) -> tuple[float, int]:
    """The share of records that have the most common width, and that width."""
    widths = Counter(len(record) for record in sample if record)
    width, count = widths.most_common(1)[0]
    return (count / sum(widths.values()) if width > 1 else 0), width


def header_options(sample: Sequence[Sequence[str]]) -> dict[str, Any]:
    """The header is the first row that is about as full as the table. Titles and notes are not."""
    filled = [sum(bool(cell.strip()) for cell in record) for record in sample]
    usual = Counter(filter(None, filled)).most_common(1)
    if not usual:
        return {}
    least = usual[0][0] * 0.7
    # A saved index has no name, so a header of two columns may have only its second.
    is_full = (
        count >= least or (count and len(sample[n]) == 2 and not sample[n][0])
        for n, count in enumerate(filled)
    )
    skipped = next(n for n, full in enumerate(is_full) if full)
    options: dict[str, Any] = {"skiprows": skipped} if skipped else {}
    is_data = [re.fullmatch(r"-?\d+[.,]\d+|\d{4}-\d\d-\d\d.*", it) for it in sample[skipped] if it]
    return {**options, "header": None} if sum(map(bool, is_data)) == len(is_data) else options
