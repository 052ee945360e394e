"""Tables made from seeds."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import RandomState  # Unlike a Generator's, its stream is fixed across versions.
from numpy.typing import ArrayLike

Column = Callable[[RandomState, int], ArrayLike]


def table(seed: int, rows: int, columns: dict[str, Column]) -> pd.DataFrame:
    random = RandomState(seed)
    return pd.DataFrame({name: column(random, rows) for name, column in columns.items()})


def serial(template: str, start: int = 1) -> Column:
    return lambda _, rows: [template.format(start + row) for row in range(rows)]


def one_of(*values: object) -> Column:
    """The first is three times as common as the last, so sums, means and counts rank apart."""
    weights = np.linspace(3, 1, len(values))
    return lambda random, rows: random.choice(values, rows, p=weights / weights.sum())


def whole(low: int, high: int) -> Column:
    return lambda random, rows: random.randint(low, high + 1, rows)


def decimal(low: float, high: float, places: int = 2) -> Column:
    return lambda random, rows: random.uniform(low, high, rows).round(places)


def moments(start: str, end: str, form: str = "%Y-%m-%d") -> Column:
    """Dates or times as text, in order."""
    first, last = (int(pd.Timestamp(it).timestamp()) for it in (start, end))

    def column(random: RandomState, rows: int) -> ArrayLike:
        return pd.to_datetime(np.sort(random.randint(first, last, rows)), unit="s").strftime(form)

    return column


def with_gaps(column: Column, share: float) -> Column:
    return lambda random, rows: pd.Series(column(random, rows)).mask(random.rand(rows) < share)


def with_repeats(frame: pd.DataFrame, seed: int, count: int) -> pd.DataFrame:
    repeats = frame.sample(count, replace=True, random_state=seed)
    return pd.concat([frame, repeats]).sample(frac=1, random_state=seed, ignore_index=True)
