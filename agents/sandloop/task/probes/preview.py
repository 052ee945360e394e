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
from collections.abc import Callable, Iterable, Sequence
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
READ_CALL = re.compile(r"^df = (pd\.read_\w+)\('[^']*'(.*)$", re.MULTILINE)
ISO_DATE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d)?"
MONEY = r"-?[$£€]-?\d{1,3}(?:,?\d{3})*\.\d\d|-?[$£]-?\d{1,3}(?:,?\d{3})*"


def look(path: str) -> str:
    if os.path.isdir(path):
        return folder(path)
    suffix = os.path.splitext(path)[1].lower()
    reader = {
        **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat"), delimited),
        **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), workbook),
        ".parquet": parquet,
        ".json": document,
        **dict.fromkeys((".jsonl", ".ndjson"), json_lines),
    }.get(suffix, text)
    with suppress(Exception):  # A damaged file, or an image that lacks the library.
        return reader(path)
    return text(path)


def folder(path: str) -> str:
    files = sorted(os.path.join(parent, it) for parent, _, names in os.walk(path) for it in names)
    listing = f"is a folder of {len(files)} files: {some(map(name_of, files), 10)}"
    one_of_each = {os.path.splitext(file)[1]: file for file in reversed(files)}
    shown = sorted(one_of_each.values())[:3]
    previews = [f"{name_of(file)} {look(file)}" for file in shown]
    if len(files) > 1 and len(shown) == 1 and (call := READ_CALL.search(previews[0])):
        pattern = os.path.join(name_of(path), "**", f"*{os.path.splitext(shown[0])[1]}")
        each = f"{call[1]}(f{call[2]}"
        previews.append(
            "To read files like it as one table:\n"
            f"df = pd.concat({each} for f in sorted(glob.glob({pattern!r}, recursive=True)))"
        )
    return "\n".join([listing, *previews])


def text(path: str) -> str:
    content, encoding, is_whole = read(path)
    if "\0" in content:
        return f"is a binary file of {os.path.getsize(path):,} bytes."
    lines = content.splitlines()
    extent = f"{len(lines)} lines" if is_whole else f"{os.path.getsize(path):,} bytes"
    in_encoding = "" if encoding == "utf-8" else f" in the encoding {encoding}"
    # Source code is of no use by its first lines.
    shown = 60 if path.endswith((".py", ".sh", ".js", ".sql", ".md")) else ROWS
    said = f"has {extent}{in_encoding}. It starts:\n{rows(filter(str.strip, lines), shown)}"
    return said + (fields(lines[:SAMPLED_ROWS]) if path.endswith(".log") else "")


def fields(lines: Sequence[str]) -> str:
    """The words that a log's lines have in common places."""
    words = [line.split() for line in lines if line.strip()]
    places = itertools.islice(zip(*words), 12)
    said = [
        f"- line.split()[{n}]: {examples_of(list(dict.fromkeys(it)), repr)}"
        for n, it in enumerate(places)
    ]
    return "\n".join(["\nThe parts of a line:", *said]) if len(said) > 1 else ""


def examples_of(distinct: Sequence[str], show: Callable[[str], str]) -> str:
    is_category = show is repr and len(distinct) <= LISTED_VALUES
    shown = distinct if is_category else distinct[:ROWS]
    return f"{'one of' if is_category else 'such as'} {', '.join(show(it[:60]) for it in shown)}"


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
    starts = {name: start.fillna("").to_numpy().tolist() for name, start in sheets.items()}
    calls = {name: header_options(start) for name, start in list(starts.items())[:12]}
    headers = {str([it, starts[name][it.get("skiprows", 0) :][:1]]) for name, it in calls.items()}
    parts = [f"is a workbook with the sheets {some(map(repr, sheets), 50)}."]
    for name, options in calls.items():
        if sheets[name].empty:
            parts.append(f"Sheet {name!r} is empty.")
            continue
        parts.append(
            f"Sheet {name!r} {table(pandas.read_excel, path, {'sheet_name': name, **options})}"
        )
        if len(calls) > 1 and len(headers) == 1:
            rest = "".join(f", {key}={value!r}" for key, value in options.items())
            call = f"df = pd.concat(pd.read_excel({name_of(path)!r}, sheet_name=None{rest}))"
            return "\n".join([*parts, "The others have the same columns. To read them all:", call])
    return "\n".join(parts)


def parquet(path: str) -> str:
    import pyarrow.parquet  # type: ignore[import-not-found,import-untyped,unused-ignore]

    file = pyarrow.parquet.ParquetFile(path)
    frame = next(file.iter_batches(SAMPLED_ROWS)).to_pandas()
    return describe(frame, str(file.metadata.num_rows), f"df = pd.read_parquet({name_of(path)!r})")


def json_lines(path: str) -> str:
    import pandas

    return table(pandas.read_json, path, {"lines": True})


def document(path: str) -> str:
    content = json.loads(read(path)[0])
    kind = f"a list of {len(content)} items" if isinstance(content, list) else "an object"
    shape = json.dumps(abridged(content), ensure_ascii=False)
    call = f"data = json.load(open({name_of(path)!r}, encoding='utf-8-sig'))"
    return f"is JSON, {kind}. Read it with:\n{call}\nWith its lists cut short:\n{shape[: 5 * LINE]}"


def abridged(value: object) -> object:
    if isinstance(value, dict):
        return {key: abridged(item) for key, item in itertools.islice(value.items(), COLUMNS)}
    if isinstance(value, list):
        return [abridged(item) for item in value[:2]]
    return value[:60] if isinstance(value, str) else value


def table(reader: Any, path: str, options: dict[str, Any]) -> str:
    import pandas

    frame = reader(path, nrows=SAMPLED_ROWS, **options)
    is_whole = len(frame) < SAMPLED_ROWS
    has_empty_rows = frame.isna().all(axis=1).any()
    frame = frame.dropna(how="all")
    dates = [name for name in frame.columns[:COLUMNS] if all_match(frame[name], ISO_DATE)]
    if dates and "lines" not in options:
        options = {**options, "parse_dates": dates}
        frame[dates] = frame[dates].apply(pandas.to_datetime)
    arguments = [repr(name_of(path)), *(f"{key}={value!r}" for key, value in options.items())]
    can_convert = not options.keys() & {"decimal", "lines"}
    if money := [
        it for it in frame.columns[:COLUMNS] if can_convert and all_match(frame[it], MONEY)
    ]:
        signs = sorted(set("".join(frame[money].stack().dropna())) & set("$£€,"))
        bare = "s" + "".join(f".replace({sign!r}, '')" for sign in signs)
        converters = (f"{name!r}: lambda s: float({bare} or 'nan')" for name in money)
        arguments.append(f"converters={{{', '.join(converters)}}}")
        frame[money] = frame[money].replace("[$£€,]", "", regex=True).astype(float)
    call = f"df = pd.{reader.__name__}({', '.join(arguments)})"
    call += ".dropna(how='all')" if has_empty_rows else ""
    return describe(frame, str(len(frame)) if is_whole else f"over {SAMPLED_ROWS}", call)


def all_match(values: Any, pattern: str) -> bool:
    present = values.dropna()
    is_text = values.dtype.kind in "OU" and len(present)
    return bool(is_text and present.astype(str).str.fullmatch(pattern).all())


def describe(frame: Any, length: str, call: str) -> str:
    columns = [f"- {name!r}: {column(frame[name])}" for name in frame.columns[:COLUMNS]]
    if len(frame.columns) > COLUMNS:
        columns.append(f"- and {some(map(repr, frame.columns[COLUMNS:]), 200)}")
    return "\n".join([f"has {length} rows. Read it with:\n{call}\nIts columns:", *columns])


def column(values: Any) -> str:
    present = values.dropna()
    kinds = {"i": "integer", "u": "integer", "f": "number", "b": "boolean", "M": "datetime"}
    kind = kinds.get(values.dtype.kind, "text")
    distinct = present.astype(str).drop_duplicates().head(LISTED_VALUES + 1).tolist()
    gaps = "; some are missing" if len(present) < len(values) else ""
    return (
        f"{kind}, {examples_of(distinct, repr if kind == 'text' else str)}{gaps}"
        if distinct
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
