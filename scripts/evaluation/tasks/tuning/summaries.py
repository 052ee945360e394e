"""Totals, counts, groups and charts."""

from pathlib import Path

import pandas as pd

from ..answers import Bars, Name, Number, Pie, Table
from ..formats import csv, european_csv, in_currency, parquet
from ..task import task
from .data import EXPENSES, ORDERS, REVENUE, SHOPS, STAFF, TICKETS, TRIPS


@task(
    "totals-1",
    "What was our total revenue (units sold times their price) in orders.csv? "
    "Write just the number to revenue.txt.",
    {"orders.csv": csv(ORDERS)},
    "revenue.txt",
    Number(REVENUE.sum()),
)
def total_revenue(out: Path) -> None:
    orders = pd.read_csv("orders.csv")
    out.write_text(str((orders["quantity"] * orders["unit_price"]).sum()))


@task(
    "totals-2",
    "How much did we spend on travel, according to expenses.csv? Put the number in travel.txt.",
    {"expenses.csv": csv(in_currency(EXPENSES, "Amount", "$"))},
    "travel.txt",
    Number(EXPENSES.query("Category == 'Travel'")["Amount"].sum()),
)
def travel_spending(out: Path) -> None:
    expenses = pd.read_csv("expenses.csv")
    amounts = expenses["Amount"].str.replace("[$,]", "", regex=True).astype(float)
    out.write_text(str(amounts[expenses["Category"] == "Travel"].sum()))


@task(
    "counts-1",
    "How many of the urgent tickets in tickets.csv are not closed yet? "
    "Write the number to count.txt.",
    {"tickets.csv": csv(TICKETS)},
    "count.txt",
    Number(len(TICKETS.query("priority == 'urgent' and status != 'closed'"))),
)
def urgent_tickets(out: Path) -> None:
    tickets = pd.read_csv("tickets.csv")
    out.write_text(str(((tickets["priority"] == "urgent") & (tickets["status"] != "closed")).sum()))


@task(
    "counts-2",
    "Count the trips that began at each station in trips.parquet. "
    "Save station_counts.csv with two columns: the station and its number of trips.",
    {"trips.parquet": parquet(TRIPS)},
    "station_counts.csv",
    Table(TRIPS.groupby("start_station").size()),
)
def trips_by_station(out: Path) -> None:
    pd.read_parquet("trips.parquet")["start_station"].value_counts().to_csv(out)


@task(
    "groups-1",
    "I need the average salary in each department from staff.csv. "
    "Save it as salaries.csv, one row per department, with the department and its average.",
    {"staff.csv": csv(STAFF, encoding="utf-8-sig")},
    "salaries.csv",
    Table(STAFF.groupby("Department")["Annual Salary"].mean()),
)
def mean_salaries(out: Path) -> None:
    pd.read_csv("staff.csv").groupby("Department")["Annual Salary"].mean().round(2).to_csv(out)


@task(
    "groups-2",
    "Add up the turnover for each city in shops.csv, and save by_city.csv with the city and "
    "its total.",
    {"shops.csv": european_csv(SHOPS, "cp1252")},
    "by_city.csv",
    Table(SHOPS.groupby("City")["Turnover"].sum()),
)
def turnover_by_city(out: Path) -> None:
    shops = pd.read_csv("shops.csv", sep=";", decimal=",", encoding="cp1252")
    shops.groupby("City")["Turnover"].sum().to_csv(out)


@task(
    "ranking-1",
    "Save the five longest trips by distance in trips.parquet to longest.csv, longest first, "
    "with all their columns.",
    {"trips.parquet": parquet(TRIPS)},
    "longest.csv",
    Table(TRIPS.nlargest(5, "distance_km"), ordered=True),
)
def longest_trips(out: Path) -> None:
    trips = pd.read_parquet("trips.parquet")
    trips.sort_values("distance_km", ascending=False).head(5).to_csv(out, index=False)


@task(
    "ranking-2",
    "Which agent in tickets.tsv has spent the most hours in total? "
    "Write only the name to busiest.txt.",
    {"tickets.tsv": csv(TICKETS, sep="\t")},
    "busiest.txt",
    Name(TICKETS.groupby("agent")["hours_spent"].sum().idxmax(), among=set(TICKETS["agent"])),
)
def busiest_agent(out: Path) -> None:
    tickets = pd.read_csv("tickets.tsv", sep="\t")
    out.write_text(tickets.groupby("agent")["hours_spent"].sum().idxmax())


@task(
    "charts-1",
    "Make a bar chart of the total units sold of each product in orders.csv. Save it as units.png.",
    {"orders.csv": csv(ORDERS)},
    "units.png",
    Bars(ORDERS.groupby("product")["quantity"].sum()),
)
def units_chart(out: Path) -> None:
    units = pd.read_csv("orders.csv").groupby("product")["quantity"].sum()
    units.plot.bar(legend=True, grid=True).figure.savefig(out)


@task(
    "charts-2",
    "Draw a pie chart of how the tickets in tickets.csv split by priority, and save it as "
    "priorities.png.",
    {"tickets.csv": csv(TICKETS)},
    "priorities.png",
    Pie(TICKETS.groupby("priority").size()),
)
def priorities_chart(out: Path) -> None:
    counts = pd.read_csv("tickets.csv")["priority"].value_counts()
    counts.plot.pie(autopct="%1.1f%%").figure.savefig(out)
