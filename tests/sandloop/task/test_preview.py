import io
import json
import re

import openpyxl
import pandas as pd
import pytest

from sandloop.task.probes.preview import look_at

pytestmark = [
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
    pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning"),
]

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
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').encode(),
    "month names": re.sub(r"2024-01-(..)", r"\1 Jan 2024", CLEAN).encode(),
    "padded names": CLEAN.replace("day,price", "day ,price ").encode(),
    "padded cells": CLEAN.replace(",", ", ").encode(),
}


@pytest.fixture
def preview(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def preview(name, content, task="By month."):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
        return look_at([name.partition("/")[0]], task)[0]

    return preview


def offered(said, name="df"):
    """The table that the preview's own code reads."""
    code = re.findall(r"^(?:import |from |\w+ = ).*|(?<=: )df = .*", said, re.MULTILINE)
    exec("\n".join(code), variables := {"pd": pd})
    return variables[name]


@pytest.mark.parametrize("form", SAVED)
def test_the_call_that_is_offered_reads_the_clean_table(preview, form):
    said = preview("prices.csv", SAVED[form])
    assert offered(said).to_csv(index=False) == CLEAN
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


def test_a_mark_in_place_of_a_number_is_a_gap(preview):
    table = offered(preview("a.csv", b"k,n\n-,1\nb,-\nc,?\nd,2\n"))
    assert (table["n"].sum(), table["k"][0]) == (3, "-")


def test_dates_are_parsed_only_if_that_is_safe_and_of_use(preview):
    plain = b"day,n\n13/01/2024,1\n02/03/2024,2\n"
    assert offered(preview("a.csv", plain))["day"].dt.month.tolist() == [1, 3]
    assert "parse_dates" not in preview("a.csv", plain, "Double n.")
    assert "parse_dates" not in preview("a.csv", plain.replace(b"13/", b"12/"))


def test_a_value_that_the_task_names_is_shown_as_it_is_spelt(preview):
    towns = "town,n\n" + "".join(f"Town{n},1\n" for n in range(50)) + "St Ives,2\n"
    assert "such as 'St Ives', 'Town0'" in preview("a.csv", towns.encode(), "Sum st ives.")


def test_untidy_categories_are_pointed_out(preview):
    assert "case and spaces vary" in preview("a.csv", b"k,n\nTea,1\ntea ,2\n")


def test_json_shows_its_shape(preview):
    said = preview("a.json", json.dumps({"ids": list(range(999))}).encode())
    assert said.endswith('{"ids": [0, 1]}')
    assert len(offered(said, "data")["ids"]) == 999


def test_records_in_json_are_tables_however_they_nest(preview):
    orders = [{"id": n, "to": {"town": "Ely"}, "lines": [{"n": 1}, {"n": 2}]} for n in range(3)]
    said = preview("a.json", json.dumps({"data": {"orders": orders}}).encode("utf-8-sig"))
    assert offered(said, "orders")["to.town"].tolist() == ["Ely"] * 3
    assert offered(said, "lines").groupby("id")["n"].sum().tolist() == [3] * 3


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.log"])
def test_json_lines_are_a_table_whatever_they_are_called(preview, name):
    said = preview(name, b'{"a": {"b": 1}}\r\n\r\n{"a": {"b": 2}}\r\n')
    assert offered(said)["a.b"].tolist() == [1, 2]


def test_tables_that_share_a_key_have_their_own_names_and_a_join(preview):
    preview("list.csv", b"code,town\nx,Ely\ny,Ayr\n")
    preview("2024 sales.csv", b"shop,n\nx,1\nx,2\ny,4\n")
    joined = offered("\n".join(look_at(["list.csv", "2024 sales.csv"])))
    assert joined.groupby("town")["n"].sum().to_dict() == {"Ayr": 4, "Ely": 3}


def test_like_files_are_one_table_with_their_names_if_those_add_anything(preview):
    for folder, rows in [("bare", "n\n1\n"), ("told", "n,town\n1,{}\n")]:
        for town in ("Ayr", "Ely"):
            said = preview(f"{folder}/shop_{town}.csv", rows.format(town).encode())
        assert offered(said).shape == (2, 2)
        assert ("'file': text, one of 'shop_Ayr', 'shop_Ely'" in said) == (folder == "bare")
    assert "concat" not in preview("bare/other.csv", b"m,k\n1,2\n")


@pytest.mark.parametrize(
    ("line", "last_row"),
    [
        (
            '10.0.0.{n} - - [06/May/2024:10:00:00 +0000] "GET /a HTTP/1.1" 40{n} 7 "-" "curl"',
            {"ip": "10.0.0.9", "path": "/a", "status": 409},
        ),
        (
            "May  6 10:00:0{n} box sshd[2{n}]: {message}",
            {"program": "sshd", "message": "it went down"},
        ),
        (
            "2024-05-06 10:00:0{n},123 [{level}] {part}: {message}\n",
            {"level": "ERROR", "field": "db", "message": "it went down"},
        ),
        (
            "[2024-05-06 10:00:0{n}] {level:5} {part} {message}{trace}",
            {"time": pd.Timestamp("2024-05-06 10:00:09"), "field": "db", "message": "it went down"},
        ),
        (
            '2024-05-06T10:00:0{n}Z\tat={part}\tsaid="{message}"\ttook {n}ms\r',
            {"at": "db", "said": "it went down", "ms": 9},
        ),
    ],
)
def test_a_log_is_a_table(preview, line, last_row):
    lines = [
        line.format(
            n=n,
            level=("INFO", "ERROR")[n % 2],
            part=("db", "web", "mail")[n % 3],
            message=("up", "it went down")[n % 2],
            trace="\n  at Main.run" * (n == 4),
        )
        for n in range(10)
    ]
    table = offered(preview("a.log", "\n".join(lines).encode()))
    assert len(table) == 10
    assert table.iloc[-1][list(last_row)].to_dict() == last_row


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.log", b"Up.\nDown again.\n", "has 2 lines. It starts:\nUp.\nDown again."),
        ("a.txt", b"One, two.\nThree.\n", "has 2 lines. It starts:\nOne, two.\nThree."),
        ("broken.json", b"{", "has 1 lines. It starts:\n{"),
        ("broken.xlsx", b"PK\0\0", "is a binary file of 4 bytes."),
        ("empty.csv", b"", "has 0 lines. It starts:\n"),
    ],
)
def test_anything_else_is_shown_as_it_is(preview, name, content, said):
    assert preview(name, content) == said


def test_a_sheet_that_the_task_has_no_use_for_is_only_listed(preview):
    sheets = {
        "Sales": {"shop": ["a", "b", "a"], "item": ["Desk", "Lamp", "Desk"]},
        "Shops": {"shop": ["a", "b"], "town": ["Ely", "Ayr"]},
        "Rota": {"who": ["Ann", "Bo"], "hours": [3, 4]},
    }
    with pd.ExcelWriter(data := io.BytesIO()) as book:
        for name, columns in sheets.items():
            pd.DataFrame(columns).to_excel(book, sheet_name=name, index=False)
    said = preview("book.xlsx", data.getvalue(), "How many desks?")
    assert re.findall(r"sheet_name='(\w+)'", said) == ["Sales", "Shops"]
    assert "Sheet 'Rota' has 2 rows of 'who', 'hours'." in said
    assert "sheet_name='Rota'" in preview("book.xlsx", data.getvalue(), "Sum it up.")
    assert "sheet_name='Sales'" in preview("book.xlsx", data.getvalue(), "What did Ann sell?")


def test_a_sample_does_not_claim_to_have_seen_every_value(preview):
    said = preview("a.csv", b"pay,n\n" + b"card,1\n" * 50_000 + b"app,1\n")
    assert "'pay': text, such as 'card'" in said


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("a,1\nb,2\nTotal,3", ["a", "b"]),
        ("TOTAL,3\na,1\nb,2", ["a", "b"]),
        ("a,1\nb,2\nSubtotal,3\nc,4\nd,5\nSubtotal,9\nGrand total,12", ["a", "b", "c", "d"]),
        ("a,33.33\nb,33.33\nc,33.33\nTotal,100", ["a", "b", "c"]),
        ("a,1\nb,2\n,\nSource: the ledger,", ["a", "b"]),
        ("Shell,1\nBP,2\nTotal,7", ["Shell", "BP", "Total"]),
        ("a,1\nb,2\nc,", ["a", "b", "c"]),
        ("a,1\nb,2\n,\nCarol,", ["a", "b", "Carol"]),
        ("Crest,2.99\nColgate Total,2.99\nAim,1", ["Crest", "Colgate Total", "Aim"]),
        ("a,1\nTotal Care,2\nb,4\nTotal,7", ["a", "Total Care", "b"]),
        ("Shell,2023\nTotal,2024", ["Shell", "Total"]),
    ],
)
def test_totals_and_footnotes_are_not_rows(preview, rows, kept):
    said = preview("a.csv", f"name,n\n{rows}\n".encode())
    assert offered(said)["name"].tolist() == kept
    assert said.startswith(f"has {len(kept)} rows")


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("Shell,1,380\nExxon,2,344\nTotal,3,237\nBP,4,210", 4),
        ("North,0.1,1200\nSouth,0.3,340\nTotal,0.14,1540", 2),
        ("North,0.1,1\nSouth,0.3,2\nTotal,,3", 2),
    ],
)
def test_one_column_of_small_numbers_may_add_up_by_chance(preview, rows, kept):
    assert len(offered(preview("a.csv", f"name,m,n\n{rows}\n".encode()))) == kept


def test_no_row_beyond_the_sample_is_taken_for_a_total(preview):
    rows = b"name,n\na,1\nb,2\nSubtotal,3\n" + b"c,1\n" * 50_000 + b"Total Care Ltd,9\n"
    assert offered(preview("a.csv", rows))["name"].iloc[-1] == "Total Care Ltd"


@pytest.mark.parametrize(
    "rows",
    [
        [["TBD", "a", 1], [100, "b", 1], [None, "c", 1]],
        [["Ops", "a", 1], ["Ops", "b", 2], ["Lab", "Total so far", 3], [None, "c", 4]],
    ],
)
def test_a_merged_cell_gets_neither_a_number_nor_anothers_label(preview, rows):
    book = openpyxl.Workbook()
    for row in (["Merged", "Item", "Cost"], *rows):
        book.active.append(row)
    book.active.merge_cells(f"A{len(rows)}:A{len(rows) + 1}")
    book.save(file := io.BytesIO())
    assert pd.isna(offered(preview("a.xlsx", file.getvalue()))["Merged"].iloc[-1])


@pytest.mark.parametrize("sheets", [["Spend"], ["North", "South"]])
def test_a_report_with_merged_labels_sums_rightly(preview, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for sheet in map(book.create_sheet, sheets):
        rows = [["Spend"], [], ["Team", "Item", "Note", "Cost"], ["Ops", "a", "late", 1]]
        rows += [[None, "b", None, 2], ["Ops total", None, None, 3], [], ["Lab", "c", None, 4]]
        rows += [[None, "d", None, 5], ["Lab total", None, None, 9], [], ["Source: the ledger"]]
        for row in rows:
            sheet.append([None, *row])
        sheet.merge_cells("B4:B5")
        sheet.merge_cells("B8:B9")
    book.save(file := io.BytesIO())
    table = offered(said := preview("a.xlsx", file.getvalue()))
    spend = table.groupby("Team")["Cost"].sum() / len(sheets)
    assert spend.to_dict() == {"Lab": 9, "Ops": 3}
    assert table["Note"].count() == len(sheets)
    assert "Unnamed" not in said
