"""The options that make pandas read dates as dates and numbers as numbers."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from .plain import SAMPLED_ROWS
from .reports import Merged, tidied
from .table import ABOUT_TIME, COLUMNS, ISO_DATE, Table, all_match, length_of

MONEY = r"-?[$£€]-?\d{1,3}(?:,?\d{3})*\.\d\d?|-?[$£]-?\d{1,3}(?:,?\d{3})*"
NO_VALUE = r"-+|\?|\.|n\.a\.|(?i:missing|unknown|none|n/a)"
LOCAL_DATE = r"(?:\d\d?[/.-]\d\d?[/.-]|\d\d?[ -][A-Za-z]{3}[ -])\d{4}(?: \d\d?:\d\d(?::\d\d)?)?"


def read(reader: Any, path: str, options: dict[str, Any], task: str, merged: Merged = ()) -> Table:
    frame = reader(path, nrows=SAMPLED_ROWS, **options)
    is_whole = len(frame) < SAMPLED_ROWS
    if ABOUT_TIME.search(task):
        options = {**options, **parse_dates(frame)}
    if "decimal" not in options:
        options = {**options, **parse_gaps(frame)}
    arguments = [repr(path), *(f"{key}={value!r}" for key, value in options.items())]
    if "decimal" not in options:
        arguments += parse_money(frame)
    call = f"pd.{reader.__name__}({', '.join(arguments)})"
    frame, steps = tidied(frame, merged, is_whole)
    return Table(path, frame, call + steps, length_of(frame, is_whole), steps=steps)


def parse_dates(frame: Any) -> dict[str, Any]:
    import pandas  # type: ignore[import-untyped]

    forms = {}
    for name in frame.columns[:COLUMNS]:
        if all_match(frame[name], ISO_DATE):
            with suppress(ValueError):
                frame[name], forms[name] = pandas.to_datetime(frame[name]), ""
        elif form := only_form(frame[name]):
            frame[name], forms[name] = pandas.to_datetime(frame[name], format=form), form
    options = {"parse_dates": list(forms), "date_format": {k: v for k, v in forms.items() if v}}
    return {key: value for key, value in options.items() if value}


def only_form(values: Any) -> str | None:
    """The format of these dates, unless day and month could be either way round."""
    import pandas

    if not all_match(values, LOCAL_DATE):
        return None
    present = values.dropna()
    mark = present.iloc[0].lstrip("0123456789")[0]
    clock = ("", " %H:%M", " %H:%M:%S")[present.iloc[0].count(":")]
    forms = [it.replace("/", mark) + clock for it in ("%d/%m/%Y", "%m/%d/%Y", "%d/%b/%Y")]
    fit = [
        it for it in forms if pandas.to_datetime(present, format=it, errors="coerce").notna().all()
    ]
    return fit[0] if len(fit) == 1 else None


def parse_gaps(frame: Any) -> dict[str, Any]:
    """A dash or a word in place of a number would make text of its whole column."""
    import pandas

    marks = {}
    for name in frame.columns[:COLUMNS]:
        if all_match(frame[name], rf"-?(?:0|[1-9]\d*)(?:\.\d+)?|{NO_VALUE}"):
            numbers = pandas.to_numeric(frame[name], errors="coerce")
            if numbers.notna().any() and (found := set(frame[name][numbers.isna()].dropna())):
                frame[name], marks[name] = numbers, sorted(found)
    return {"na_values": marks} if marks else {}


def parse_money(frame: Any) -> list[str]:
    money = [name for name in frame.columns[:COLUMNS] if all_match(frame[name], MONEY)]
    if not money:
        return []
    signs = sorted(set("".join(frame[money].stack().dropna())) & set("$£€,"))
    bare = "s" + "".join(f".replace({sign!r}, '')" for sign in signs)
    frame[money] = frame[money].replace("[$£€,]", "", regex=True).astype(float)
    converters = (f"{name!r}: lambda s: float({bare} or 'nan')" for name in money)
    return [f"converters={{{', '.join(converters)}}}"]
