"""The code that is run. Each block takes a number, so that a stale result cannot pass as right."""

from typing import NamedTuple

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


class Block(NamedTuple):
    code: str
    output: str
    picture: str | None = None
    """A PNG file that the block writes, with `output` as its title."""


def printing(number: int) -> Block:
    return Block(f"print({number} * 7)", str(number * 7))


def grouping(number: int) -> Block:
    code = f"""\
import pandas as pd

table = pd.DataFrame({{"value": range(10_000)}})
table["key"] = table["value"] % 100
print(table.groupby("key")["value"].sum()[7] + {number})
"""
    return Block(code, str(sum(range(7, 10_000, 100)) + number))


def plotting(number: int) -> Block:
    code = f"""\
import matplotlib.pyplot as plt
import pandas as pd

table = pd.DataFrame({{"up": range(250), "down": range(250, 0, -1)}})
table.plot(title="Two lines")
plt.savefig("chart.png", metadata={{"Title": "chart {number}"}})
print("chart {number}")
"""
    return Block(code, f"chart {number}", "chart.png")
