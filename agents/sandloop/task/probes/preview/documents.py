"""JSON and JSON Lines: their shape, and the lists of records in them as tables."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from . import plain
from .table import COLUMNS, Preview, Table, length_of

MOST_TABLES = 3


def look(path: str, task: str) -> Preview:
    text, encoding, _ = plain.read(path)
    try:
        content = json.loads(text)
    except ValueError:
        return look_at_lines(path, task)
    call = f"json.load({plain.opening(path, encoding)})"
    preview: Preview = []
    with suppress(ImportError):
        for keys, records in itertools.islice(lists_of_records(content, []), MOST_TABLES):
            place = "".join(f"[{key!r}]" for key in keys)
            if parts := tables(keys[-1] if keys else path, records, call + place, task):
                preview += [f"\nThe list data{place} " if keys else "", *parts]
    if preview and isinstance(content, list):
        return preview
    kind = f"a list of {len(content)} items" if isinstance(content, list) else "an object"
    shape = json.dumps(abridged(content), ensure_ascii=False)[: 5 * plain.LINE]
    reading = "" if preview else f" Read it with:\nimport json\ndata = {call}"
    return [f"is JSON, {kind}.{reading}\nWith its lists cut short, data is:\n{shape}", *preview]


def look_at_lines(path: str, task: str) -> Preview:
    lines, opening, is_whole = plain.sampled_lines(path)
    records = [json.loads(line) for line in lines if line.strip()]
    only_filled = " if line.strip()" if len(records) < len(lines) or not is_whole else ""
    call = f"[json.loads(line) for line in {opening}{only_filled}]"
    return tables(path, records, call, task, is_whole) if are_records(records) else []


def tables(name: str, records: list[Any], call: str, task: str, is_whole: bool = True) -> Preview:
    """The records, and the records that each of them holds in turn."""
    import pandas  # type: ignore[import-untyped]

    def table(name: str, *nesting: Any) -> Table:
        frame = pandas.json_normalize(records[: plain.SAMPLED_ROWS], *nesting)
        length = length_of(frame, is_whole and len(records) <= plain.SAMPLED_ROWS)
        reading = f"pd.json_normalize({', '.join([call, *map(repr, nesting)])})"
        return Table(name, frame, reading, length, ["import json"]).with_dates(task)

    preview: Preview = [table(name)]
    for key in [key for key, value in records[0].items() if are_records(value)][:1]:
        beside = [
            other
            for other, value in records[0].items()
            if not isinstance(value, (dict, list)) and other not in records[0][key][0]
        ]
        with suppress(KeyError, TypeError, ValueError):  # Not every record is like the first.
            preview += [f"\nWith a row for each of the {key!r}, it ", table(key, key, beside)]
    return preview


def lists_of_records(value: Any, keys: list[str]) -> Iterator[tuple[list[str], list[Any]]]:
    if are_records(value):
        yield keys, value
    elif isinstance(value, dict) and len(value) <= COLUMNS:
        found = [it for key, item in value.items() for it in lists_of_records(item, [*keys, key])]
        # Any more, and the keys are data themselves, which a few tables would hide.
        yield from found if len(found) <= MOST_TABLES else ()


def are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(it, dict) for it in value)


def abridged(value: object) -> object:
    if isinstance(value, dict):
        return {key: abridged(item) for key, item in itertools.islice(value.items(), COLUMNS)}
    if isinstance(value, list):
        return [abridged(item) for item in value[: 1 if are_records(value) else 2]]
    return value[:60] if isinstance(value, str) else value
