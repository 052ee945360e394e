"""Held-out tasks on logs, JSON, workbooks and folders."""

import json
from pathlib import Path

import pandas as pd

from ..answers import Number, Table
from ..formats import csv, json_document, log, workbook
from ..task import task
from .data import BOOKS, DONATIONS, FLIGHTS, JOBS, LOANS, MEMBERS


@task(
    "logs-3",
    "How many times did the backup job fail, according to scheduler.log? "
    "Write the number to failures.txt.",
    {"scheduler.log": log(JOBS, "{time} job={job} result={result} took={seconds}s")},
    "failures.txt",
    Number(len(JOBS.query("job == 'backup' and result == 'failed'"))),
)
def failed_backups(out: Path) -> None:
    out.write_text(str(Path("scheduler.log").read_text().count("job=backup result=failed")))


@task(
    "json-3",
    "What do the active members in gym.json pay us per month, all together? "
    "Write the number to fees.txt.",
    {"gym.json": json_document({"club": "Riverside", "members": MEMBERS.to_dict("records")})},
    "fees.txt",
    Number(MEMBERS.query("active")["monthly_fee"].sum()),
)
def monthly_fees(out: Path) -> None:
    members = json.loads(Path("gym.json").read_text())["members"]
    out.write_text(str(sum(member["monthly_fee"] for member in members if member["active"])))


@task(
    "workbooks-3",
    "From the donations in library.xlsx, work out how much each campaign raised. "
    "Save campaigns.csv with the campaign and its total.",
    {"library.xlsx": workbook({"Books": BOOKS, "Loans": LOANS, "Donations": DONATIONS})},
    "campaigns.csv",
    Table(DONATIONS.groupby("Campaign")["Gift"].sum()),
)
def raised_by_campaign(out: Path) -> None:
    donations = pd.read_excel("library.xlsx", sheet_name="Donations")
    donations.groupby("Campaign")["Gift"].sum().to_csv(out)


@task(
    "folders-3",
    "The folder airlines has a CSV file of flights for each airline. What is the average delay "
    "in minutes over all the flights? Write the number to delay.txt.",
    {f"airlines/{name.lower()}.csv": csv(rows) for name, rows in FLIGHTS.groupby("airline")},
    "delay.txt",
    Number(FLIGHTS["delay_min"].mean()),
)
def mean_delay(out: Path) -> None:
    flights = pd.concat(map(pd.read_csv, Path("airlines").glob("*.csv")))
    out.write_text(str(flights["delay_min"].mean()))
