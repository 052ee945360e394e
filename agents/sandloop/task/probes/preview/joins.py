"""Which columns tie one table to another."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from .table import COLUMNS, Table

MOST_TABLES = 6


def advice(tables: Sequence[Table]) -> str:
    pairs = itertools.combinations(tables[:MOST_TABLES], 2)
    merges = [merge_of(a, b) for a, b in pairs]
    return "".join(f"\nFor the columns of both in one table: df = {it}" for it in merges if it)


def merge_of(a: Table, b: Table) -> str:
    return next(itertools.chain(_merges(a, b), _merges(b, a)), "")


def _merges(many: Table, one: Table) -> Iterator[str]:
    """Each way in which the rows of `many` point at a key of `one`."""
    if list(many.frame.columns) == list(one.frame.columns):
        return
    for key in one.frame.columns[:COLUMNS]:
        keys = one.frame[key]
        if keys.dtype.kind == "f" or not keys.astype(str).is_unique:
            continue
        # Any two columns of small numbers overlap, so those must also share their name.
        others = many.frame.columns[:COLUMNS] if keys.dtype.kind in "OU" else []
        for name in [key] if key in many.frame else others:
            if many.frame[name].isin(keys).mean() > 0.5:
                on = f"on={key!r}" if name == key else f"left_on={name!r}, right_on={key!r}"
                yield f"{many.name}.merge({one.name}, {on}, how='left')"
