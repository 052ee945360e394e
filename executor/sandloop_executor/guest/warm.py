"""What the warm fork server loads."""

from __future__ import annotations

import io
import itertools
import os
import sys
from contextlib import suppress

_settings_file: str | None = None
"""The matplotlibrc that matplotlib read here."""


def load() -> None:
    """Import the data libraries and use each once, since much of them loads on first use.

    An image may lack any of them. A block that needs it then fails on its own import.
    """
    work_dir = os.getcwd()
    os.chdir("/")  # A matplotlibrc in the work directory may be gone by the time of a block.
    for step in (_load_numpy, _load_pandas, _load_matplotlib):
        with suppress(Exception):
            step()
    os.chdir(work_dir)
    if "threading" in sys.modules:  # Listing the fonts may have used up the name Thread-1.
        vars(sys.modules["threading"])["_counter"] = itertools.count(1).__next__


def refresh() -> None:
    """Python reseeds `random` after a fork. Nothing reseeds numpy."""
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()


def has_other_settings() -> bool:
    """Whether matplotlib is loaded, and would now read another matplotlibrc than it did."""
    matplotlib = sys.modules.get("matplotlib")
    return matplotlib is not None and matplotlib.matplotlib_fname() != _settings_file


def _load_numpy() -> None:
    import numpy.random  # noqa: F401


def _load_pandas() -> None:
    import pandas  # type: ignore[import-untyped]

    table = pandas.read_csv(io.StringIO("day,kind,n\n2020-01-01,a,1.5\n2020-01-02,b,2\n"))
    table["day"] = pandas.to_datetime(table["day"])
    repr(table.groupby("kind")["n"].agg(["sum", "mean"]))
    table.to_csv(io.StringIO())


def _load_matplotlib() -> None:
    global _settings_file
    import matplotlib

    _settings_file = matplotlib.matplotlib_fname()
    from matplotlib import pyplot

    try:
        pyplot.title("warm")
        pyplot.plot([0, 1], label="line")
        pyplot.legend()
        pyplot.savefig(io.BytesIO(), format="png")
        import pandas

        pandas.Series([1.5, 2], pandas.to_datetime(["2020-01-01", "2020-01-02"])).plot()
    finally:
        pyplot.close("all")
