"""What the warm fork server loads."""

from __future__ import annotations

import io
import sys
from contextlib import suppress


def load() -> None:
    """Import the data libraries and use each once, since much of them loads on first use.

    An image may lack any of them. A block that needs it then fails on its own import.
    """
    with suppress(Exception):
        import numpy.random  # noqa: F401
    with suppress(Exception):
        import pandas  # type: ignore[import-untyped]

        table = pandas.read_csv(io.StringIO("day,kind,n\n2020-01-01,a,1.5\n2020-01-02,b,2\n"))
        table["day"] = pandas.to_datetime(table["day"])
        repr(table.groupby("kind")["n"].agg(["sum", "mean"]))
        table.to_csv(io.StringIO())
    with suppress(Exception):
        from matplotlib import pyplot

        try:
            pyplot.title("warm")
            pyplot.plot([0, 1], label="line")
            pyplot.legend()
            pyplot.savefig(io.BytesIO(), format="png")
            table.plot(x="day", y="n")
        finally:
            pyplot.close("all")


def refresh() -> None:
    """Python reseeds `random` after a fork. Nothing reseeds numpy."""
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
