"""Workbooks: a table for each sheet, or one for all if they have the same columns."""

from __future__ import annotations

import os
import zipfile
from typing import Any

from . import cells
from .delimited import header_options
from .joins import merge_of
from .plain import some
from .reports import EMPTY_ROWS, Merged
from .table import COLUMNS, Preview, Table, is_named, stacked

SHEETS = 12
HAND_MADE = 2 * 1024 * 1024
"""In bytes. Only a workbook that is loaded whole tells of its merged cells."""


def look(path: str, task: str) -> Preview:
    import pandas  # type: ignore[import-untyped]

    starts = pandas.read_excel(path, sheet_name=None, header=None, nrows=50, dtype=str)
    named = [name for name in starts if is_named(name, task)]
    tables, merges = {}, merged_ranges(path)
    for name in sorted(starts, key=lambda it: it not in named)[:SHEETS]:
        if not starts[name].empty:
            header = header_options(starts[name].fillna("").to_numpy().tolist())
            options = {"sheet_name": name, **header}
            merged = merged_cells(merges.get(name, ()), header)
            tables[name] = cells.read(pandas.read_excel, path, options, task, merged)
            tables[name].name = name
    preview: Preview = [f"is a workbook with the sheets {some(map(repr, starts), 50)}."]
    is_filled = not any(start.empty for start in starts.values())
    if is_filled and (whole := as_one_table(tables, len(tables) == len(starts))):
        preview.append(" They have the same columns.")
        if len(named) != 1:
            whole.name = path
            return [*preview, " Together, the table ", whole]
        tables = {named[0]: tables[named[0]]}
    spoken_of = [it for it in tables.values() if it.is_spoken_of(task)]
    largest = max(tables.values(), key=lambda it: len(it.frame), default=None)
    for name, table in tables.items():
        # Else the call cannot be guessed.
        is_plain = table.call.removesuffix(EMPTY_ROWS).endswith(f"sheet_name={name!r})")
        is_needed = table in (largest, *spoken_of) or any(merge_of(table, it) for it in spoken_of)
        if is_needed or not (spoken_of and is_plain):
            preview += [f"\nSheet {name!r} ", table]
        else:  # A small model reads and merges whatever it is shown a call for.
            columns = some(map(repr, table.frame.columns), COLUMNS)
            preview.insert(1, f" Sheet {name!r} has {table.length} rows of {columns}.")
    return preview


def merged_ranges(path: str) -> dict[str, Any]:
    if not path.lower().endswith((".xlsx", ".xlsm")) or os.path.getsize(path) > HAND_MADE:
        return {}
    with zipfile.ZipFile(path) as book:
        if not any(b"mergeCell " in book.read(it) for it in book.namelist() if "worksheets/" in it):
            return {}
    import openpyxl  # type: ignore[import-untyped]

    return {it.title: it.merged_cells.ranges for it in openpyxl.load_workbook(path).worksheets}


def merged_cells(ranges: Any, header: dict[str, Any]) -> Merged:
    first_row = header.get("skiprows", 0) + (1 if "header" in header else 2)
    return {
        (row - first_row, it.min_col - 1)
        for it in ranges
        if it.min_row >= first_row
        for row in range(it.min_row + 1, it.max_row + 1)
    }


def as_one_table(tables: dict[str, Table], is_all: bool) -> Table | None:
    sheets = {
        it.call.removesuffix(it.steps).replace(f"sheet_name={name!r}", "sheet_name=None")
        for name, it in tables.items()
    }
    steps = {it.steps for it in tables.values()}
    steps = {EMPTY_ROWS} if steps == {"", EMPTY_ROWS} else steps
    if len(sheets) > 1 or len(steps) > 1 or not (whole := stacked(tables, "sheet", is_all)):
        return None
    each = steps.pop()
    if len(whole.frame.columns) > len(next(iter(tables.values())).frame.columns):
        each += ".assign(sheet=name)"
    frames = f"[t{each} for name, t in {sheets.pop()}.items()]" if each else sheets.pop()
    whole.call = f"pd.concat({frames}, ignore_index=True)"
    return whole
