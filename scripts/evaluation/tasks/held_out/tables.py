"""Held-out tasks on single tables and pairs of them."""

from pathlib import Path

import pandas as pd

from ..answers import Bars, Number, Table
from ..formats import csv, european_csv, in_currency, parquet
from ..task import task
from .data import BOOKS, DONATIONS, FLIGHTS, HOMES, LOANS, METERS, SCANS, SURVEY

_GENRES = LOANS["book_id"].map(BOOKS.set_index("book_id")["genre"])


@task(
    "totals-3",
    "How much money did we receive altogether in donations.csv? Write the number to raised.txt.",
    {"donations.csv": csv(in_currency(DONATIONS, "Gift", "£"), encoding="utf-8-sig")},
    "raised.txt",
    Number(DONATIONS["Gift"].sum()),
)
def money_raised(out: Path) -> None:
    gifts = pd.read_csv("donations.csv")["Gift"]
    out.write_text(str(gifts.str.replace("[£,]", "", regex=True).astype(float).sum()))


@task(
    "counts-3",
    "How many flights to Oslo in flights.parquet were more than 60 minutes late? "
    "Write the number to late.txt.",
    {"flights.parquet": parquet(FLIGHTS)},
    "late.txt",
    Number(len(FLIGHTS.query("destination == 'Oslo' and delay_min > 60")), quoting=[60]),
)
def late_flights(out: Path) -> None:
    flights = pd.read_parquet("flights.parquet")
    out.write_text(str(((flights["destination"] == "Oslo") & (flights["delay_min"] > 60)).sum()))


@task(
    "groups-3",
    "What is the average electricity use of each building in meters.csv? "
    "Save usage.csv with one row per building: its name and its average.",
    {"meters.csv": european_csv(METERS, "cp1252")},
    "usage.csv",
    Table(METERS.groupby("Building")["Usage kWh"].mean()),
)
def mean_usage(out: Path) -> None:
    meters = pd.read_csv("meters.csv", sep=";", decimal=",", encoding="cp1252")
    meters.groupby("Building")["Usage kWh"].mean().to_csv(out)


@task(
    "ranking-3",
    "Find the three airlines that carried the most passengers in total in flights.csv. "
    "Save top_airlines.csv with the airline and its total, largest first.",
    {"flights.csv": csv(FLIGHTS)},
    "top_airlines.csv",
    Table(FLIGHTS.groupby("airline")["passengers"].sum().nlargest(3), ordered=True),
)
def top_airlines(out: Path) -> None:
    totals = pd.read_csv("flights.csv").groupby("airline")["passengers"].sum()
    totals.sort_values(ascending=False).head(3).to_csv(out)


@task(
    "charts-3",
    "Plot the number of loans at each branch in loans.csv as a bar chart, saved as branches.png.",
    {"loans.csv": csv(LOANS)},
    "branches.png",
    Bars(LOANS.groupby("branch").size()),
)
def branches_chart(out: Path) -> None:
    pd.read_csv("loans.csv")["branch"].value_counts().plot.barh().figure.savefig(out)


@task(
    "filters-3",
    "I am looking for homes in listings.csv with at least 3 bedrooms that cost less than 300000. "
    "Save the matching rows, with all their columns, as shortlist.csv.",
    {"listings.csv": csv(HOMES, title="Homes for sale\nSource: agency database\n\n")},
    "shortlist.csv",
    Table(HOMES.query("Bedrooms >= 3 and `Asking Price` < 300000")),
)
def shortlist(out: Path) -> None:
    homes = pd.read_csv("listings.csv", skiprows=3)
    homes[(homes["Bedrooms"] >= 3) & (homes["Asking Price"] < 300000)].to_csv(out, index=False)


@task(
    "missing-3",
    "Drop the people who gave no rating from survey.csv. Keep everyone else, even if other "
    "answers are blank, and save the table as rated.csv.",
    {"survey.csv": csv(SURVEY)},
    "rated.csv",
    Table(SURVEY[SURVEY["rating"].notna()]),
)
def rated(out: Path) -> None:
    pd.read_csv("survey.csv").dropna(subset="rating").to_csv(out, index=False)


@task(
    "duplicates-3",
    "Some parcels were scanned more than once in scans.txt. How many different parcels are there? "
    "Write the number to parcels.txt.",
    {"scans.txt": csv(SCANS, sep="\t")},
    "parcels.txt",
    Number(len(set(SCANS["parcel"]))),
)
def distinct_parcels(out: Path) -> None:
    out.write_text(str(pd.read_csv("scans.txt", sep="\t")["parcel"].nunique()))


@task(
    "dates-3",
    "How many books were borrowed in each year, according to loans.csv? "
    "Save yearly.csv with two columns: the year and the number of loans.",
    {"loans.csv": csv(LOANS)},
    "yearly.csv",
    Table(LOANS["borrowed_on"].str[:4].value_counts()),
)
def yearly_loans(out: Path) -> None:
    loans = pd.read_csv("loans.csv", parse_dates=["borrowed_on"])
    loans.groupby(loans["borrowed_on"].dt.year).size().to_csv(out)


@task(
    "joins-3",
    "Using loans.csv and books.csv, find how many days a book of each genre is kept on average. "
    "Save genres.csv with the genre and the average over its loans.",
    {"loans.csv": csv(LOANS), "books.csv": csv(BOOKS)},
    "genres.csv",
    Table(LOANS.groupby(_GENRES)["days_kept"].mean()),
)
def days_by_genre(out: Path) -> None:
    loans = pd.read_csv("loans.csv").merge(pd.read_csv("books.csv"), on="book_id")
    loans.groupby("genre")["days_kept"].mean().to_csv(out)


@task(
    "conversions-3",
    "The floor areas in homes.csv are in square feet. Add a column area_m2 with them in square "
    "metres (a square foot is 0.0929 of one), and save the whole table as metric.csv.",
    {"homes.csv": csv(HOMES)},
    "metric.csv",
    Table(HOMES.assign(area_m2=HOMES["Area sqft"] * 0.0929)),
)
def metric_areas(out: Path) -> None:
    homes = pd.read_csv("homes.csv")
    homes["area_m2"] = (homes["Area sqft"] * 0.0929).round(2)
    homes.to_csv(out, index=False)
