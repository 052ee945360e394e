"""`Table`: a sample of rows, with the one expression that reads them all.

It is one expression because a small model copies that whole, and leaves out a second step.
"""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Union

from .plain import ROWS, shared_start, some, stem

COLUMNS = 40
LISTED_VALUES = 6
SEARCHED_VALUES = 2000
ISO_DATE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?"
ABOUT_TIME = re.compile(
    r"\b(?:date|(?:week)?da[yi]|week|month|quarter|year|annual|hour|time|earl|late|recent|new|old"
    r"|before|after|since|until|between|when|(?:19|20)\d\d|iso\b|yyyy|jan|feb|mar|apr|may|ju[nl]"
    r"|aug|sep|oct|nov|dec|plot|chart|graph|trend|long|duration|age)",
    re.IGNORECASE,
)
"""Parsed dates are saved in another form than they had, so only such a task gets them parsed."""

_KINDS = {"i": "integer", "u": "integer", "f": "number", "b": "boolean", "M": "datetime"}
_TAKEN = {*dir(builtins), *keyword.kwlist, "json", "np", "pd", "plt", "result"}


@dataclass(eq=False)
class Table:
    name: str
    """Of its file or sheet, until `name_tables` makes it that of a variable."""
    frame: Any
    call: str
    length: str
    imports: list[str] = field(default_factory=list)
    steps: str = ""
    """The end of `call`, which tidies what was read."""

    def with_dates(self, task: str) -> Table:
        """For a reader that cannot parse dates itself."""
        dates = [name for name in self.frame if all_match(self.frame[name], ISO_DATE)]
        with suppress(ValueError):
            self.convert(dict.fromkeys(dates if ABOUT_TIME.search(task) else (), "datetime64[s]"))
        return self

    def convert(self, types: dict[str, str]) -> None:
        if types:
            self.frame = self.frame.astype(types)
            self.call += f".astype({types!r})"

    def is_spoken_of(self, task: str) -> bool:
        """By its name, a column's, or one of its values."""
        columns = self.frame.iloc[:, :COLUMNS]
        texts = (values for _, values in columns.items() if values.dtype.kind in "OU")
        values = (it for text in texts for it in _named(_distinct(text), task))
        return any(is_named(str(it), task) for it in (self.name, *columns)) or any(values)

    def describe(self, task: str) -> str:
        names = [name for name, values in self.frame.items() if not is_margin(name, values)]
        is_whole = self.length.isdigit()
        columns = [f"- {it!r}: {column(self.frame[it], task, is_whole)}" for it in names[:COLUMNS]]
        if len(names) > COLUMNS:
            columns.append(f"- and {some(map(repr, names[COLUMNS:]), 200)}")
        reading = [*self.imports, f"{self.name} = {self.call}"]
        return "\n".join(
            [f"has {self.length} rows. Read it with:", *reading, "Its columns:", *columns]
        )


Preview = list[Union[str, Table]]


def name_tables(tables: Sequence[Table]) -> None:
    taken = set(_TAKEN)
    for table in tables:
        name = re.sub(r"\W+", "_", stem(table.name).lower(), flags=re.ASCII).strip("_")[:30]
        name = "df" if len(tables) == 1 else name
        while name in taken or not name.isidentifier():
            name = f"df_{name}"
        table.name = name
        taken.add(name)


def stacked(tables: dict[str, Table], source: str, is_all: bool) -> Table | None:
    """Tables with the same columns as one, whose call is the caller's to write.

    Their names go in the column `source`, unless the rows say the same already.
    """
    import pandas  # type: ignore[import-untyped]

    if len(tables) < 2 or len({tuple(it.frame.columns) for it in tables.values()}) > 1:
        return None
    first = next(iter(tables.values()))
    shared = re.sub(r"[^_ ]*$", "", shared_start(tables))
    is_told = source in first.frame or all(
        len(own := name[len(shared) :].lower()) > 2 and own in it.frame.head(1).to_csv().lower()
        for name, it in tables.items()
    )
    frames = [it.frame.assign(**({} if is_told else {source: name})) for name, it in tables.items()]
    frame = pandas.concat(frames, ignore_index=True)
    is_whole = is_all and all(it.length.isdigit() for it in tables.values())
    return Table(first.name, frame, "", length_of(frame, is_whole), first.imports)


def length_of(frame: Any, is_whole: bool) -> str:
    return f"{'' if is_whole else 'over '}{len(frame)}"


def all_match(values: Any, pattern: str) -> bool:
    present = values.dropna()
    is_text = values.dtype.kind in "OU" and len(present)
    return bool(is_text and present.astype(str).str.fullmatch(pattern).all())


def is_named(value: str, task: str) -> bool:
    word = re.escape(value.strip())
    return len(word) > 1 and bool(re.search(rf"(?<![\w.]){word}s?(?!\w|\.\w)", task, re.IGNORECASE))


def _distinct(values: Any) -> list[str]:
    return list(values.dropna().astype(str).drop_duplicates().head(SEARCHED_VALUES))


def _named(values: list[str], task: str) -> list[str]:
    return [it for it in values if it.strip().lower() in task.lower() and is_named(it, task)]


def is_margin(name: object, values: Any) -> bool:
    return str(name).startswith("Unnamed: ") and bool(values.isna().all())


def column(values: Any, task: str, is_whole: bool) -> str:
    present = values.dropna()
    kind = _KINDS.get(values.dtype.kind, "text")
    distinct = _distinct(values)
    if not distinct:
        return "empty"
    notes = ["some are missing"] if len(present) < len(values) else []
    if kind != "text":
        return "; ".join([f"{kind}, such as {', '.join(distinct[:ROWS])}", *notes])
    if len({it.strip().lower() for it in distinct}) < 0.9 * len(distinct):
        notes.append("case and spaces vary, so use .str.strip().str.lower()")
    if len(distinct) <= LISTED_VALUES:
        lead, shown = "one of" if is_whole else "such as", distinct
    else:
        # The model needs the spelling of those that the task is about.
        named = _named(distinct, task)[:LISTED_VALUES]
        lead, shown = "such as", list(dict.fromkeys([*named, *distinct[:ROWS]]))
    return "; ".join([f"text, {lead} {', '.join(repr(it[:60]) for it in shown)}", *notes])
