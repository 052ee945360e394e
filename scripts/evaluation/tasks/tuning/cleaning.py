"""Filters, missing values and duplicates."""

from pathlib import Path

import pandas as pd

from ..answers import Number, Table
from ..formats import csv, european_csv
from ..task import task
from .data import INVOICES, ORDERS, SIGNUPS, STAFF, WEATHER


@task(
    "filters-1",
    "From orders.csv, pull out the orders from the West region for 10 units or more. "
    "Save those rows, with all their columns, as big_west.csv.",
    {"orders.csv": csv(ORDERS)},
    "big_west.csv",
    Table(ORDERS.query("region == 'West' and quantity >= 10")),
)
def big_western_orders(out: Path) -> None:
    orders = pd.read_csv("orders.csv")
    orders[(orders["region"] == "West") & (orders["quantity"] >= 10)].to_csv(out, index=False)


@task(
    "filters-2",
    "Who in the Glasgow office earns more than 90000? The data is in staff_export.csv. "
    "Save their rows, with all the columns, as high_earners.csv.",
    {"staff_export.csv": csv(STAFF, title="Staff list\nExported on 6 January 2025\n\n")},
    "high_earners.csv",
    Table(STAFF.query("Office == 'Glasgow' and `Annual Salary` > 90000")),
)
def high_earners(out: Path) -> None:
    staff = pd.read_csv("staff_export.csv", skiprows=3)
    staff[(staff["Office"] == "Glasgow") & (staff["Annual Salary"] > 90000)].to_csv(out)


@task(
    "missing-1",
    "How many rows of weather.csv have at least one value missing? "
    "Write the number to incomplete.txt.",
    {"weather.csv": csv(WEATHER)},
    "incomplete.txt",
    Number(len(WEATHER) - len(WEATHER.dropna())),
)
def incomplete_rows(out: Path) -> None:
    out.write_text(str(pd.read_csv("weather.csv").isna().any(axis=1).sum()))


@task(
    "missing-2",
    "Some humidity readings in weather.csv are blank. Fill them with the median humidity, leave "
    "everything else as it is, and save the whole table as filled.csv.",
    {"weather.csv": csv(WEATHER)},
    "filled.csv",
    Table(WEATHER.fillna({"humidity": WEATHER["humidity"].median()})),
)
def filled_humidity(out: Path) -> None:
    weather = pd.read_csv("weather.csv")
    weather["humidity"] = weather["humidity"].fillna(weather["humidity"].median())
    weather.to_csv(out, index=False)


@task(
    "duplicates-1",
    "Some people are in signups.csv more than once. Keep one row for each email address, and "
    "save the result, with all the columns, as unique.csv.",
    {"signups.csv": csv(SIGNUPS)},
    "unique.csv",
    Table(SIGNUPS.groupby("email", as_index=False).first()),
)
def unique_signups(out: Path) -> None:
    pd.read_csv("signups.csv").drop_duplicates("email").to_csv(out, index=False)


@task(
    "duplicates-2",
    "Some invoices were entered several times in invoices.csv. What is the net total if each "
    "invoice is counted once? Write the number to net.txt.",
    {"invoices.csv": european_csv(INVOICES)},
    "net.txt",
    Number(INVOICES.groupby("Invoice No")["Net"].first().sum()),
)
def net_total(out: Path) -> None:
    invoices = pd.read_csv("invoices.csv", sep=";", decimal=",")
    out.write_text(f"{invoices.drop_duplicates()['Net'].sum():.2f}")
