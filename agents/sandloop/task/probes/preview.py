"""What an input holds, and the call that reads it. A model that cannot see the columns guesses."""

from __future__ import annotations

import codecs
import csv
import io
import itertools
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

ROWS = 3
LINE = 300
COLUMNS = 40
LISTED_VALUES = 6
SAMPLED_ROWS = 50_000
SAMPLED_BYTES = 16 * 1024 * 1024

DECIMAL_COMMA = re.compile(r"-?[\d.]*\d,(?:\d{1,2}|\d{4,})|-?(?:0|\d{4,}|[\d.]*\.\d{3}),\d+")
"""Not 1,234, which could as well be a thousand."""


def look(path: str) -> str:
    if os.path.isdir(path):
        return folder(path)
    suffix = os.path.splitext(path)[1].lower()
    reader = {
        **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat"), delimited),
        **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), workbook),
        ".parquet": parquet,
        ".json": document,
    }.get(suffix, text)
    with suppress(Exception):  # A damaged file, or an image that lacks the library.
        return reader(path)
    return text(path)


def folder(path: str) -> str:
    files = sorted(os.path.join(parent, it) for parent, _, names in os.walk(path) for it in names)
    listing = f"is a folder of {len(files)} files: {some(map(name_of, files), 10)}"
    one_of_each = {os.path.splitext(file)[1]: file for file in reversed(files)}
    shown = sorted(one_of_each.values())[:3]
    return "\n".join([listing, *(f"{name_of(file)} {look(file)}" for file in shown)])


def text(path: str) -> str:
    content, encoding, is_whole = read(path)
    if "\0" in content:
        return f"is a binary file of {os.path.getsize(path):,} bytes."
    lines = content.splitlines()
    extent = f"{len(lines)} lines" if is_whole else f"{os.path.getsize(path):,} bytes"
    in_encoding = "" if encoding == "utf-8" else f" in the encoding {encoding}"
    # Source code is of no use by its first lines.
    shown = 60 if path.endswith((".py", ".sh", ".js", ".sql", ".md")) else ROWS + 2
    return f"has {extent}{in_encoding}. It starts:\n{rows(filter(str.strip, lines), shown)}"


def delimited(path: str) -> str:
    import pandas  # type: ignore[import-untyped]

    content, encoding, _ = read(path)
    readings = {mark: records(content, mark) for mark in ",;\t|"}
    separator = max(readings, key=lambda mark: regularity(readings[mark]))
    sample = readings[separator]
    if not path.lower().endswith((".csv", ".tsv")) and regularity(sample)[0] < 0.9:
        return text(path)
    cells = [cell.strip() for record in sample for cell in record]
    options: dict[str, Any] = {"sep": separator} if separator != "," else {}
    if any(map(DECIMAL_COMMA.fullmatch, cells)):
        options["decimal"] = ","
        if separator != "," and any(re.fullmatch(r"-?\d{1,3}(\.\d{3})+,\d+", it) for it in cells):
            options["thousands"] = "."
    if any(cell.startswith(" ") for record in sample for cell in record[1:]):
        options["skipinitialspace"] = True
    if not encoding.startswith("utf-8"):
        options["encoding"] = encoding
    options.update(header_options(sample))
    return table(pandas.read_csv, path, options)


def workbook(path: str) -> str:
    import pandas

    sheets = pandas.read_excel(path, sheet_name=None, header=None, nrows=50, dtype=str)
    parts = [f"is a workbook with the sheets {some(map(repr, sheets), 50)}."]
    for name, start in list(sheets.items())[:12]:
        options = {"sheet_name": name, **header_options(start.fillna("").to_numpy().tolist())}
        about = "is empty." if start.empty else table(pandas.read_excel, path, options)
        parts.append(f"Sheet {name!r} {about}")
    return "\n".join(parts)


def parquet(path: str) -> str:
    import pyarrow.parquet  # type: ignore[import-not-found,import-untyped,unused-ignore]

    file = pyarrow.parquet.ParquetFile(path)
    frame = next(file.iter_batches(SAMPLED_ROWS)).to_pandas()
    return describe(frame, str(file.metadata.num_rows), f"pd.read_parquet({name_of(path)!r})")


def document(path: str) -> str:
    content = json.loads(read(path)[0])
    kind = f"a list of {len(content)} items" if isinstance(content, list) else "an object"
    shape = json.dumps(abridged(content), ensure_ascii=False)
    return f"is JSON, {kind}. With its lists cut short:\n{shape[: 5 * LINE]}"


def abridged(value: object) -> object:
    if isinstance(value, dict):
        return {key: abridged(item) for key, item in itertools.islice(value.items(), COLUMNS)}
    if isinstance(value, list):
        return [abridged(item) for item in value[:2]]
    return value[:60] if isinstance(value, str) else value


def table(reader: Any, path: str, options: dict[str, Any]) -> str:
    frame = reader(path, nrows=SAMPLED_ROWS, **options)
    arguments = [repr(name_of(path)), *(f"{key}={value!r}" for key, value in options.items())]
    call = f"pd.{reader.__name__}({', '.join(arguments)})"
    is_whole = len(frame) < SAMPLED_ROWS
    if len(filled := frame.dropna(how="all")) < len(frame):
        frame, call = filled, call + ".dropna(how='all')"
    return describe(frame, str(len(frame)) if is_whole else f"over {SAMPLED_ROWS}", call)


def describe(frame: Any, length: str, call: str) -> str:
    columns = [f"- {name!r}: {column(frame[name])}" for name in frame.columns[:COLUMNS]]
    if len(frame.columns) > COLUMNS:
        columns.append(f"- and {some(map(repr, frame.columns[COLUMNS:]), 200)}")
    return "\n".join([f"has {length} rows. Read it with:\n{call}\nIts columns:", *columns])


def column(values: Any) -> str:
    present = values.dropna()
    kinds = {"i": "integer", "u": "integer", "f": "number", "b": "boolean", "M": "datetime"}
    kind = kinds.get(values.dtype.kind, "text")
    distinct = present.astype(str).drop_duplicates()
    is_category = kind == "text" and len(distinct) <= LISTED_VALUES
    shown = distinct.head(LISTED_VALUES if is_category else ROWS).str.slice(0, 60)
    examples = ", ".join(map(repr if kind == "text" else str, shown))
    gaps = "; some are missing" if len(present) < len(values) else ""
    return (
        f"{kind}, {'one of' if is_category else 'such as'} {examples}{gaps}"
        if examples
        else "empty"
    )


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
        count >= least or (count and not sample[n][0] and least < 2)
        for n, count in enumerate(filled)
    )
    skipped = next(n for n, full in enumerate(is_full) if full)
    options: dict[str, Any] = {"skiprows": skipped} if skipped else {}
    is_data = [re.fullmatch(r"-?\d+[.,]\d+|\d{4}-\d\d-\d\d.*", it) for it in sample[skipped] if it]
    return {**options, "header": None} if sum(map(bool, is_data)) == len(is_data) else options


def read(path: str) -> tuple[str, str, bool]:
    """The file's start, its encoding, and whether that is all of it."""
    with open(path, "rb") as file:
        start = file.read(SAMPLED_BYTES)
    marks = {
        codecs.BOM_UTF8: "utf-8-sig",
        codecs.BOM_UTF16_LE: "utf-16",
        codecs.BOM_UTF16_BE: "utf-16",
    }
    encoding = next((name for mark, name in marks.items() if start.startswith(mark)), "utf-8")
    try:
        content = codecs.getincrementaldecoder(encoding)().decode(start)
    except UnicodeError:  # What spreadsheets on Windows save.
        content, encoding = start.decode("cp1252", "replace"), "cp1252"
    return content.replace("\r\n", "\n").replace("\r", "\n"), encoding, len(start) < SAMPLED_BYTES


def rows(lines: Iterable[str], count: int) -> str:
    first = itertools.islice(lines, count)
    return "\n".join(line[:LINE] + (" ..." if len(line) > LINE else "") for line in first)


def some(names: Iterable[str], count: int) -> str:
    first = list(itertools.islice(names, count + 1))
    return ", ".join(first[:count]) + (", ..." if first[count:] else "")


def name_of(path: str) -> str:
    return os.path.relpath(path, os.environ["SANDLOOP_WORK_DIR"])
