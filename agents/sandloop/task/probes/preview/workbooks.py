"""Workbooks: a table for each sheet, or one for all if they have the same columns."""

from __future__ import annotations

from . import cells
from .delimited import header_options
from .joins import merge_of
from .plain import some
from .table import COLUMNS, Preview, Table, is_named, stacked

SHEETS = 12


def look(path: str, task: str) -> Preview:
    import pandas  # type: ignore[import-untyped]

    starts = pandas.read_excel(path, sheet_name=None, header=None, nrows=50, dtype=str)
    named = [name for name in starts if is_named(name, task)]
    tables = {}
    for name in sorted(starts, key=lambda it: it not in named)[:SHEETS]:
        if not starts[name].empty:
            header = header_options(starts[name].fillna("").to_numpy().tolist())
            tables[name] = cells.read(pandas.read_excel, path, {"sheet_name": name, **header}, task)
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
        is_plain = table.call.endswith(f"sheet_name={name!r})")  # Else the call cannot be guessed.
        is_needed = table in (largest, *spoken_of) or any(merge_of(table, it) for it in spoken_of)
        if is_needed or not (spoken_of and is_plain):
            preview += [f"\nSheet {name!r} ", table]
        else:  # A small model reads and merges whatever it is shown a call for.
            columns = some(map(repr, table.frame.columns), COLUMNS)
            preview.insert(1, f" Sheet {name!r} has {table.length} rows of {columns}.")
    return preview


def as_one_table(tables: dict[str, Table], is_all: bool) -> Table | None:
    calls = {
        it.call.replace(f"sheet_name={name!r}", "sheet_name=None") for name, it in tables.items()
    }
    if not (whole := stacked(tables, "sheet", is_all)):
        return None
    sheets = {call.removesuffix(".dropna(how='all')") for call in calls}
    if len(sheets) > 1:
        return None
    each = "" if calls == sheets else ".dropna(how='all')"
    if len(whole.frame.columns) > len(next(iter(tables.values())).frame.columns):
        each += ".assign(sheet=name)"
    frames = f"[t{each} for name, t in {sheets.pop()}.items()]" if each else sheets.pop()
    whole.call = f"pd.concat({frames}, ignore_index=True)"
    return whole
