"""What the inputs hold, and the calls that read them. A model that cannot see the columns guesses.

Paths are relative to the current folder, and appear in the calls as they are given.
"""

from __future__ import annotations

import os
from contextlib import suppress

from . import delimited, documents, joins, logs, plain, workbooks
from .table import Preview, Table, name_tables, stacked

STACKED_FILES = 50


def look_at(paths: list[str], task: str = "") -> list[str]:
    previews = [look(path, task) for path in paths]
    tables = [part for preview in previews for part in preview if isinstance(part, Table)]
    name_tables(tables)
    said = [
        "".join(part if isinstance(part, str) else part.describe(task) for part in preview)
        for preview in previews
    ]
    with suppress(Exception):  # Cells may hold anything, lists included.
        said[-1] += joins.advice(tables)
    return said


def look(path: str, task: str) -> Preview:
    if os.path.isdir(path):
        return folder(path, task)
    reader = {
        **dict.fromkeys((".csv", ".tsv", ".tab"), delimited.look),
        **dict.fromkeys((".txt", ".dat"), table_or_log),
        **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), workbooks.look),
        **dict.fromkeys((".jsonl", ".ndjson"), documents.look_at_lines),
        ".json": documents.look,
        ".log": logs.look,
        ".parquet": parquet,
    }.get(suffix(path))
    with suppress(Exception):  # A damaged file, or an image that lacks the library.
        if reader and (preview := reader(path, task)):
            return preview
    return [plain.look(path)]


def table_or_log(path: str, task: str) -> Preview:
    return delimited.look(path, task, least_regularity=0.9) or logs.look(path, task)


def parquet(path: str, task: str) -> Preview:
    import pyarrow.parquet  # type: ignore[import-not-found,import-untyped,unused-ignore]

    file = pyarrow.parquet.ParquetFile(path)
    frame = next(file.iter_batches(plain.SAMPLED_ROWS)).to_pandas()
    table = Table(path, frame, f"pd.read_parquet({path!r})", str(file.metadata.num_rows))
    return [table.with_dates(task)]


def folder(path: str, task: str) -> Preview:
    files = sorted(os.path.join(parent, it) for parent, _, names in os.walk(path) for it in names)
    preview: Preview = [f"is a folder of {len(files)} files: {plain.some(files, 10)}"]
    for kind in list(dict.fromkeys(map(suffix, files)))[:3]:
        alike = [file for file in files if suffix(file) == kind]
        looks = {file: look(file, task) for file in alike[:2]}
        if whole := as_one_table(path, alike, looks, task):
            preview += [f"\nThe {kind} files have the same columns. Together, the table ", whole]
            continue
        for file, parts in looks.items():
            preview += [f"\n{file} ", *parts]
    return preview


def as_one_table(path: str, files: list[str], looks: dict[str, Preview], task: str) -> Table | None:
    """Only as many files are opened as is quick, and the rest are taken to be like them."""
    tables, size = {}, 0
    for file in files[:STACKED_FILES]:
        found = [it for it in looks.get(file) or look(file, task) if isinstance(it, Table)]
        if len(found) != 1:
            return None
        tables[plain.stem(file)] = found[0]
        if (size := size + os.path.getsize(file)) > plain.SAMPLED_BYTES and len(tables) > 1:
            break
    calls = {it.call.replace(repr(file), "f") for file, it in zip(files, tables.values())}
    if len(calls) > 1 or not (whole := stacked(tables, "file", len(tables) == len(files))):
        return None
    search = "glob" if all(os.path.dirname(file) == path for file in files) else "rglob"
    found_by = f"sorted(Path({path!r}).{search}('*{os.path.splitext(files[0])[1]}'))"
    source = (
        ".assign(file=f.stem)" if "file" not in found[0].frame and "file" in whole.frame else ""
    )
    whole.call = f"pd.concat([{calls.pop()}{source} for f in {found_by}], ignore_index=True)"
    whole.name, whole.imports = path, [*whole.imports, "from pathlib import Path"]
    return whole


def suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()
