"""The ways in which people save data."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

Save = Callable[[Path], object]


def csv(frame: pd.DataFrame, *, title: str = "", encoding: str = "utf-8", **options: Any) -> Save:
    """`options` are those of `DataFrame.to_csv`."""
    return lambda path: path.write_text(title + frame.to_csv(index=False, **options), encoding)


def european_csv(frame: pd.DataFrame, encoding: str = "utf-8") -> Save:
    return csv(frame, sep=";", decimal=",", encoding=encoding)


def in_currency(frame: pd.DataFrame, column: str, sign: str) -> pd.DataFrame:
    return frame.assign(**{column: [f"{sign}{amount:,.2f}" for amount in frame[column]]})


def log(frame: pd.DataFrame, template: str) -> Save:
    lines = [template.format_map(row) + "\n" for row in frame.to_dict("records")]
    return lambda path: path.write_text("".join(lines))


def json_document(value: object) -> Save:
    return lambda path: path.write_text(json.dumps(value, indent=2))


def json_lines(frame: pd.DataFrame) -> Save:
    return lambda path: frame.to_json(path, orient="records", lines=True)


def parquet(frame: pd.DataFrame) -> Save:
    return lambda path: frame.to_parquet(path, index=False)


def workbook(sheets: Mapping[str, pd.DataFrame], *, title: str = "") -> Save:
    def save(path: Path) -> None:
        with pd.ExcelWriter(path) as writer:
            for name, frame in sheets.items():
                frame.to_excel(writer, sheet_name=name, index=False, startrow=2 if title else 0)
                if title:
                    writer.sheets[name]["A1"] = title

    return save
