"""An input's size and first rows. A model that cannot see the columns guesses them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable

ROWS = 4
LINE = 400
COUNTED_BYTES = 32 * 1024 * 1024


def look(path: str) -> str:
    if os.path.isdir(path):
        return folder(path)
    reader = {".xlsx": workbook, ".xlsm": workbook, ".parquet": parquet}
    try:
        return reader.get(os.path.splitext(path)[1].lower(), text)(path)
    except Exception as error:
        return f"({size(path)}; no preview: {type(error).__name__})"


def folder(path: str) -> str:
    files = sorted(
        os.path.relpath(os.path.join(parent, name), os.path.dirname(path))
        for parent, _, names in os.walk(path)
        for name in names
    )
    listing = f"(a folder of {len(files)} files): {', '.join(files[:10])}"
    if not files:
        return listing
    more = ", ..." if len(files) > 10 else ""
    return f"{listing}{more}\n{files[0]} {look(os.path.join(os.path.dirname(path), files[0]))}"


def text(path: str) -> str:
    with open(path, "rb") as file:
        start = file.read(COUNTED_BYTES)
    head = start[:65536].decode("utf-8-sig", "replace")
    if "\0" in head:
        return f"({size(path)}, not UTF-8 text)"
    lines = start.count(b"\n") + (not start.endswith(b"\n") and bool(start))
    extent = f"{lines} lines" if len(start) < COUNTED_BYTES else size(path)
    return f"({extent}) starts with:\n{rows(line for line in head.splitlines() if line.strip())}"


def workbook(path: str) -> str:
    import openpyxl  # type: ignore[import-not-found,import-untyped,unused-ignore]

    sheets = openpyxl.load_workbook(path, read_only=True, data_only=True).worksheets
    parts = [f"(a workbook of {len(sheets)} sheets)"]
    for sheet in sheets[:20]:
        filled = (row for row in sheet.iter_rows(values_only=True) if any(row))
        lines = (",".join("" if cell is None else str(cell) for cell in row) for row in filled)
        parts.append(f"Sheet {sheet.title!r} ({sheet.max_row} rows) starts with:\n{rows(lines)}")
    return "\n".join(parts)


def parquet(path: str) -> str:
    import pyarrow.parquet  # type: ignore[import-not-found,import-untyped,unused-ignore]

    file = pyarrow.parquet.ParquetFile(path)
    records = [
        row for batch in itertools.islice(file.iter_batches(ROWS), 1) for row in batch.to_pylist()
    ]
    lines = [file.schema_arrow.names, *(map(str, record.values()) for record in records)]
    return f"({file.metadata.num_rows} rows) starts with:\n{rows(map(','.join, lines))}"


def rows(lines: Iterable[str]) -> str:
    first = itertools.islice(lines, ROWS)
    return "\n".join(line[:LINE] + (" ..." if len(line) > LINE else "") for line in first)


def size(path: str) -> str:
    return f"{os.path.getsize(path):,} bytes"
