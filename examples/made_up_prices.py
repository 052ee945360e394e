"""Writes a year of made-up prices for META and TSLA: `python made_up_prices.py FILE.csv`."""

import csv
import random
import sys
from datetime import date, timedelta
from pathlib import Path

FIRST_DAY = date(2025, 1, 1)
FIRST_PRICES = {"META": 150.0, "TSLA": 110.0}


def write_prices(path: Path) -> None:
    """A seeded random walk over the weekdays of one year, so every run gives the same file."""
    chance = random.Random(4)
    prices = list(FIRST_PRICES.values())
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["Date", *FIRST_PRICES])
        for day in (FIRST_DAY + timedelta(days) for days in range(365)):
            if day.weekday() < 5:
                table.writerow([day, *(f"{price:.2f}" for price in prices)])
                prices = [price * chance.lognormvariate(0.002, 0.02) for price in prices]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_prices(Path(sys.argv[1]))
    print(f"The prices in {Path(sys.argv[1]).name} are made up: they are not market data.")
