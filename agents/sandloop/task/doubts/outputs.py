"""What is odd about a file that was written."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_READ_BYTES = 256 * 1024
_ONE_VALUE = re.compile(
    r"\b(?:write|put|save) (?:just |only )?(?:the|that|its|their) (number|name|answer|value|total)"
    r" (?:to|in|into|as)\b",
    re.IGNORECASE,
)
_SEVERAL = re.compile(r"\b(?:each|per|every|list|top)\b", re.IGNORECASE)
_NO_NUMBER = re.compile(r"nan|none|nat|<na>|-?inf", re.IGNORECASE)
_PRINTED_OBJECT = re.compile(
    r"^<(?:bound method|[\w.]+ object at)|^(?:Name: .*)?dtype: \w+$|^\[\d+ rows x \d+ columns]$"
    r"|^Empty DataFrame$|^Series\(\[]",
    re.MULTILINE,
)
_GROUPED_BY = re.compile(r"\.groupby\(|\.value_counts\(|\.pivot(?:_table)?\(|\.resample\(")
_KEEPS_LABELS = re.compile(r"reset_index|as_index|transform|\.index\b|\.items\(|merge|\.map\(")


def flaws_in(name: str, path: Path, task: str, code: str) -> Iterator[str]:
    """Only a file's start is read, and only as text."""
    with path.open("rb") as file:
        start = file.read(_READ_BYTES)
    text, is_whole = start.decode("utf-8-sig", "replace"), len(start) < _READ_BYTES
    if (suffix := path.suffix.lower()) == ".txt":
        yield from _of_value(name, text.strip(), task)
    elif suffix in (".csv", ".tsv"):
        with suppress(csv.Error):
            yield from _of_table(name, text, code, is_whole)
    elif suffix == ".json" and is_whole:
        yield from _of_document(name, text, code)


def _of_value(name: str, text: str, task: str) -> Iterator[str]:
    asked = None if _SEVERAL.search(task) else _ONE_VALUE.search(task)
    is_table = text.count("\n") > 1 or re.search(r"\d\n.*\d$", text)
    if asked and (is_table or _PRINTED_OBJECT.search(text)):
        yield f"{name} must hold one {asked[1].lower()} and nothing else, not a table."
    elif _PRINTED_OBJECT.search(text):
        yield f"{name} holds Python's description of an object, not its values."
    elif _NO_NUMBER.fullmatch(text) or (asked and re.fullmatch(r"0(\.0+)?", text)):
        yield f"{name} holds {text}, so perhaps no rows matched. Check the columns and values."


def _of_table(name: str, text: str, code: str, is_whole: bool) -> Iterator[str]:
    if re.fullmatch(r"[^\d\n]*[,;\t][^\d\n]*\s*", text):  # How an empty frame is saved.
        yield f"{name} has a header and no rows."
    if _PRINTED_OBJECT.search(text):
        yield f"{name} holds a printed table, not CSV. Save it with to_csv."
    header, *rows = [row for row in csv.reader(text.splitlines()) if row] or [[]]
    drops_labels = "index=False" in code and not _KEEPS_LABELS.search(code)
    if len(rows) > 1 and drops_labels and _GROUPED_BY.search(code) and _are_numbers(rows[0]):
        yield f"{name} has numbers without their labels. Call .reset_index() before saving."
    for number, column in enumerate(header if rows and is_whole else ()):
        is_made_here = re.search(rf"\[['\"]{re.escape(column)}['\"]] ?= ", code)
        if is_made_here and not any(cell for row in rows for cell in row[number : number + 1]):
            yield f"The column {column!r} of {name} came out empty."


def _of_document(name: str, text: str, code: str) -> Iterator[str]:
    try:
        if json.loads(text) in ([], {}):
            yield f"{name} holds nothing but {text.strip()[:2]}."
    except (ValueError, RecursionError):
        remedy = (
            " Write it with to_json(..., orient='records', lines=False)."
            if "lines=True" in code
            else ""
        )
        yield f"{name} is not one valid JSON document.{remedy}"


def _are_numbers(cells: list[str]) -> bool:
    return all(re.fullmatch(r"-?[\d.]+(?:e[+-]?\d+)?", cell) for cell in cells)
