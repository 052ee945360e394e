import json
import re

import pandas as pd
import pytest

from sandloop.task.probes.preview import look

CLEAN = "city,day,price\nMalmö,2024-01-02,1234.5\nOslo,2024-01-03,2.25\nÅbo,2024-01-04,3.0\n"
SEMICOLONS = CLEAN.replace(",", ";")

SAVED = {
    "clean": CLEAN.encode(),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "pipes": CLEAN.replace(",", "|").encode(),
    "cp1252": CLEAN.encode("cp1252"),
    "decimal commas": SEMICOLONS.replace(".", ",").encode(),
    "thousands": SEMICOLONS.replace(".", ",").replace("1234", "1.234").encode(),
    "a title": f"Prices, by city\n\n{CLEAN}".encode(),
    "a padded title": f"Prices;;\nMade on;Monday;\n;;\n{SEMICOLONS}".encode(),
    "a separator hint": f"sep=;\n{SEMICOLONS}".encode(),
    "empty rows": CLEAN.replace("\nOslo", "\n,,\n\nOslo").encode() + b",,\n",
    "money": b'city,day,price\nMalm\xc3\xb6,2024-01-02,"$1,234.50"\nOslo,2024-01-03,$2.25\n'
    + "Åbo,2024-01-04,$3.00\n".encode(),
    "padded cells": CLEAN.replace(",", ", ").encode(),
}


@pytest.fixture
def preview(tmp_path, monkeypatch):
    monkeypatch.setenv("SANDLOOP_WORK_DIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def preview(name, content):
        (tmp_path / name).write_bytes(content)
        return look(str(tmp_path / name))

    return preview


@pytest.mark.parametrize("form", SAVED)
def test_the_call_that_is_offered_reads_the_clean_table(preview, form):
    said = preview("prices.csv", SAVED[form])
    table = eval(re.search(r"^df = (.*)", said, re.MULTILINE)[1], {"pd": pd})
    assert table.to_csv(index=False) == CLEAN
    assert said.startswith("has 3 rows")
    assert "- 'price': number, such as 1234.5" in said


def test_a_comma_that_could_be_either_mark_is_shown_and_not_guessed(preview):
    said = preview("a.csv", b"item;amount\nx;1,234\ny;2,500\n")
    assert "decimal" not in said
    assert "'amount': text, one of '1,234', '2,500'" in said


def test_a_table_with_no_header_keeps_its_first_row(preview):
    assert "header=None" in preview("a.csv", b"2024-01-02,1.5\n2024-01-03,2.5\n")


def test_a_header_may_lack_the_name_of_its_index(preview):
    assert "pd.read_csv('a.csv')\n" in preview("a.csv", b",total\nx,1\ny,2\n")


def test_gaps_are_mentioned(preview):
    assert "'n': number, such as 1.0; some are missing" in preview("a.csv", b"k,n\na,1\nb,\n")


def test_json_shows_its_shape(preview):
    said = preview("a.json", json.dumps({"orders": [{"id": n} for n in range(999)]}).encode())
    assert said.endswith('{"orders": [{"id": 0}, {"id": 1}]}')


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        (
            "a.log",
            b"INFO up\nERROR down, again\n",
            "has 2 lines. It starts:\nINFO up\nERROR down, again\nThe parts of a line:\n"
            "- line.split()[0]: one of 'INFO', 'ERROR'\n- line.split()[1]: one of 'up', 'down,'",
        ),
        ("a.txt", b"One, two.\nThree.\n", "has 2 lines. It starts:\nOne, two.\nThree."),
        ("broken.json", b"{", "has 1 lines. It starts:\n{"),
        ("broken.xlsx", b"PK\0\0", "is a binary file of 4 bytes."),
        ("empty.csv", b"", "has 0 lines. It starts:\n"),
    ],
)
def test_anything_else_is_shown_as_it_is(preview, name, content, said):
    assert preview(name, content) == said
