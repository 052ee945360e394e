"""Logs, JSON, workbooks and folders."""

import json
from collections import Counter
from pathlib import Path

import pandas as pd

from ..answers import Json, Number, Table
from ..formats import csv, json_document, json_lines, log, workbook
from ..task import task
from .data import CUSTOMERS, EVENTS, EXPENSES, ORDERS, REQUESTS, SHOPS, STOCK, TICKETS, TRIPS

_ACCESS_LINE = '192.0.2.{host} - - [{time} +0000] "GET {path} HTTP/1.1" {status} {size}'


@task(
    "logs-1",
    "How many requests in access.log were answered with status 404? "
    "Write the number to not_found.txt.",
    {"access.log": log(REQUESTS, _ACCESS_LINE)},
    "not_found.txt",
    Number((REQUESTS["status"] == 404).sum(), quoting=[404]),
)
def not_found(out: Path) -> None:
    lines = Path("access.log").read_text().splitlines()
    out.write_text(str(sum(line.split()[-2] == "404" for line in lines)))


@task(
    "logs-2",
    "Count the lines of app.log by log level. "
    "Save levels.json: one object that maps each level to its count.",
    {"app.log": log(EVENTS, "{time} {level} {message}")},
    "levels.json",
    Json(EVENTS["level"].value_counts().to_dict()),
)
def log_levels(out: Path) -> None:
    lines = Path("app.log").read_text().splitlines()
    out.write_text(json.dumps(Counter(line.split()[2] for line in lines)))


@task(
    "json-1",
    "What is all the stock in inventory.json worth, at the listed prices? "
    "Write the number to value.txt.",
    {"inventory.json": json_document({"warehouse": "Derby", "items": STOCK.to_dict("records")})},
    "value.txt",
    Number(STOCK["price"].dot(STOCK["in_stock"])),
)
def stock_value(out: Path) -> None:
    items = json.loads(Path("inventory.json").read_text())["items"]
    out.write_text(str(sum(item["price"] * item["in_stock"] for item in items)))


@task(
    "json-2",
    "From trips.jsonl, find the average trip duration for each type of rider. "
    "Save durations.csv with the rider type and the average in minutes.",
    {"trips.jsonl": json_lines(TRIPS)},
    "durations.csv",
    Table(TRIPS.groupby("rider_type")["duration_min"].mean()),
)
def mean_durations(out: Path) -> None:
    trips = pd.read_json("trips.jsonl", lines=True)
    trips.groupby("rider_type")["duration_min"].mean().to_csv(out)


@task(
    "workbooks-1",
    "How many units of the Desk product were ordered in total, according to company.xlsx? "
    "Write the number to desks.txt.",
    {"company.xlsx": workbook({"Customers": CUSTOMERS, "Orders": ORDERS, "Tickets": TICKETS})},
    "desks.txt",
    Number(ORDERS.query("product == 'Desk'")["quantity"].sum()),
)
def desks_ordered(out: Path) -> None:
    orders = pd.read_excel("company.xlsx", sheet_name="Orders")
    out.write_text(str(orders.loc[orders["product"] == "Desk", "quantity"].sum()))


@task(
    "workbooks-2",
    "claims.xlsx has a sheet for each month. What do the claims on all the sheets add up to? "
    "Write the number to total.txt.",
    {
        "claims.xlsx": workbook(
            dict(iter(EXPENSES.groupby(EXPENSES["Date"].str[:7]))), title="Expense claims"
        )
    },
    "total.txt",
    Number(EXPENSES["Amount"].sum()),
)
def all_claims(out: Path) -> None:
    sheets = pd.read_excel("claims.xlsx", sheet_name=None, skiprows=2)
    out.write_text(str(pd.concat(sheets)["Amount"].sum()))


@task(
    "folders-1",
    "The folder exports has one CSV file of tickets for each month. "
    "Combine them into all_tickets.csv, with the same columns and a single header.",
    {
        f"exports/tickets_{month}.csv": csv(rows)
        for month, rows in TICKETS.groupby(TICKETS["opened"].str[:7])
    },
    "all_tickets.csv",
    Table(TICKETS),
)
def combined_tickets(out: Path) -> None:
    pd.concat(map(pd.read_csv, Path("exports").glob("*.csv"))).to_csv(out, index=False)


@task(
    "folders-2",
    "How many visitors did we have in total, over all the files in the folder footfall? "
    "Write the number to visitors.txt.",
    {f"footfall/{month}.csv": csv(rows) for month, rows in SHOPS.groupby(SHOPS["Date"].str[:7])},
    "visitors.txt",
    Number(SHOPS["Visitors"].sum()),
)
def all_visitors(out: Path) -> None:
    months = map(pd.read_csv, Path("footfall").glob("*.csv"))
    out.write_text(str(sum(month["Visitors"].sum() for month in months)))
