"""Dates, joins and conversions."""

from pathlib import Path

import pandas as pd

from ..answers import Json, Number, Table
from ..formats import csv
from ..task import task
from .data import CUSTOMERS, EXPENSES, ORDERS, STAFF, STOCK, WEATHER

_SEGMENTS = ORDERS["customer_id"].map(CUSTOMERS.set_index("customer_id")["segment"])


@task(
    "dates-1",
    "Give me the total spent in each month from expenses.csv. "
    "Save monthly.csv with two columns: the month as YYYY-MM, and the total.",
    {"expenses.csv": csv(EXPENSES)},
    "monthly.csv",
    Table(EXPENSES.groupby(EXPENSES["Date"].str[:7])["Amount"].sum()),
)
def monthly_spending(out: Path) -> None:
    expenses = pd.read_csv("expenses.csv", parse_dates=["Date"])
    expenses.groupby(expenses["Date"].dt.to_period("M"))["Amount"].sum().to_csv(out)


@task(
    "dates-2",
    "How many of the people in staff.txt were hired in 2021? Write the number to hired.txt.",
    {"staff.txt": csv(STAFF, sep="\t")},
    "hired.txt",
    Number(STAFF["Hire Date"].str.startswith("2021").sum(), quoting=[2021]),
)
def hired_in_a_year(out: Path) -> None:
    staff = pd.read_csv("staff.txt", sep="\t", parse_dates=["Hire Date"])
    out.write_text(str((staff["Hire Date"].dt.year == 2021).sum()))


@task(
    "joins-1",
    "Using orders.csv and customers.csv, work out how many units each customer segment bought. "
    "Save segments.csv with the segment and its total units.",
    {"orders.csv": csv(ORDERS), "customers.csv": csv(CUSTOMERS)},
    "segments.csv",
    Table(ORDERS.groupby(_SEGMENTS)["quantity"].sum()),
)
def units_by_segment(out: Path) -> None:
    orders = pd.read_csv("orders.csv").merge(pd.read_csv("customers.csv"), on="customer_id")
    orders.groupby("segment")["quantity"].sum().to_csv(out)


@task(
    "joins-2",
    "Which customers in customers.csv have no order in orders.csv? "
    "Save their rows from customers.csv as inactive.csv.",
    {"orders.csv": csv(ORDERS), "customers.csv": csv(CUSTOMERS, encoding="utf-8-sig")},
    "inactive.csv",
    Table(CUSTOMERS[CUSTOMERS["customer_id"].map(ORDERS["customer_id"].value_counts()).isna()]),
)
def inactive_customers(out: Path) -> None:
    customers, orders = pd.read_csv("customers.csv"), pd.read_csv("orders.csv")
    customers[~customers["customer_id"].isin(orders["customer_id"])].to_csv(out, index=False)


@task(
    "conversions-1",
    "The temperatures in weather.csv are in Fahrenheit. Add a column temp_c with them in Celsius, "
    "and save the whole table as celsius.csv.",
    {"weather.csv": csv(WEATHER)},
    "celsius.csv",
    Table(WEATHER.assign(temp_c=(WEATHER["temp_f"] - 32) / 1.8)),
)
def celsius(out: Path) -> None:
    weather = pd.read_csv("weather.csv")
    weather["temp_c"] = (weather["temp_f"] - 32) * 5 / 9
    weather.to_csv(out, index=False)


@task(
    "conversions-2",
    "Turn stock.csv into stock.json: a list with one object for each row, keyed by the column "
    "names, with numbers as numbers.",
    {"stock.csv": csv(STOCK, sep=";")},
    "stock.json",
    Json(STOCK.to_dict("records")),
)
def stock_as_json(out: Path) -> None:
    pd.read_csv("stock.csv", sep=";").to_json(out, orient="records")
