import asyncio
import datetime
import gzip
import io
import json
import os
import re
import zipfile

import httpx2
import openpyxl
import pptx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pptx.chart.data import CategoryChartData

from sandloop import DocumentError
from sandloop.documents import download as downloading
from sandloop.documents import formats, worker
from sandloop.documents.chunking import chunks, pieces
from sandloop.documents.download import download, without_secrets
from sandloop.documents.folder import Folder
from sandloop.documents.formats import PARSERS
from sandloop.documents.reading import text_in
from sandloop.documents.saving import save_new
from sandloop_executor.network.gate import Gate
from tests.rig.documents import Pages, pdf

PROSE = st.lists(st.sampled_from(["word", "é", ". ", " ", "\n", "\n\n", "\n# "])).map("".join)


@given(PROSE, st.integers(1, 40))
def test_cutting_loses_nothing_and_keeps_to_the_size(text, size):
    assert "".join(pieces(text, size)) == text
    parts = list(chunks(text, size))
    assert all(0 < len(part) <= size for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())


@given(st.text(max_size=300))
def test_any_name_is_saved_in_the_folder_and_over_nothing(tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("saved")
    paths = {save_new(folder, name, data) for data in (b"1", b"2")}
    assert paths == set(folder.iterdir())
    assert {path.read_bytes() for path in paths if path.name[0] != "."} == {b"1", b"2"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_text_as_windows_saves_it(encoding):
    assert text_in("\ufeffé\r\nb".encode(encoding), "a.txt", ".TXT") == "é\nb"


@pytest.mark.parametrize(
    ("data", "suffix", "said"),
    [
        ("é".encode("cp1252"), ".txt", "save it as UTF-8"),
        ("a".encode("utf-16-le"), ".txt", "save it as UTF-8"),
        (b"a\nb\0", ".csv", "NUL character in line 2"),
        (b"%PDF-1.4 and no more", ".pdf", "damaged"),
        (b"PK", ".docx", "damaged"),
        (b"", ".doc", "Save it as .docx"),
    ],
)
def test_what_cannot_be_read_says_why(data, suffix, said):
    with pytest.raises(DocumentError, match=said):
        text_in(data, "it", suffix)


def test_accents_come_out_as_people_type_them():
    assert text_in("Cafe\u0301".encode(), "it", ".txt") == "Caf\xe9"
    escaped = json.dumps(["Café 🐝", r"C:\u00e9", "\ud83d\x1b"]).encode()
    assert text_in(escaped, "it", ".json") == r'["Café 🐝", "C:\\u00e9", "\ud83d\u001b"]'


def test_a_pdf_keeps_its_pages_apart_and_its_words_whole():
    text = text_in(pdf("It is con-\nducted by Hewlett-\nPackard.", "The end."), "it", ".pdf")
    assert text == "It is conducted by Hewlett-Packard.\n\nThe end."


def test_a_workbooks_cells_are_read_as_they_are():
    book = openpyxl.Workbook()
    for row in (["Stock"], [], ["007", 1234567.891, "NA", None, datetime.date(2024, 1, 2), 0]):
        book.active.append(row)
    book.save(data := io.BytesIO())
    rows = text_in(data.getvalue(), "it", ".xlsx").splitlines()
    assert rows == ["## Sheet", "| Stock |", "| 007 | 1234567.891 | NA |  | 2024-01-02 | 0 |"]


@pytest.mark.parametrize(
    ("limit", "parser", "said"),
    [
        ({"_SECONDS": 0.05}, (re.match, "(a*)*b", "a" * 99), "takes over 0.05 s"),
        ({"_MEMORY": 2**26}, (list, range(10**7)), "takes over 64 MiB of memory"),
        ({}, (os._exit, 1), "crashed its parser"),
    ],
)
def test_a_parser_that_runs_away_is_ended_and_the_next_works(monkeypatch, limit, parser, said):
    for name, value in limit.items():
        monkeypatch.setattr(worker, name, value)
    with pytest.raises(DocumentError, match=f"bomb {said}"):
        worker.parse("bomb", *parser)
    monkeypatch.undo()
    assert worker.parse("it", os.getpid) == worker.parse("it", os.getpid) != os.getpid()


def test_too_much_text_is_refused(monkeypatch):
    monkeypatch.setattr(formats, "_MOST_CHARACTERS", 5)
    with pytest.raises(DocumentError, match="over 5 characters"):
        formats.converted(pdf("Too long."), "it", ".pdf", None)


def test_a_name_that_windows_takes_for_a_device_is_changed(tmp_path):
    names = [save_new(tmp_path, it, b"").name for it in ("NUL", "com1.tar.gz", "console.txt")]
    assert names == ["_NUL", "_com1.tar.gz", "console.txt"]


def test_a_csv_is_read_whatever_a_windows_server_calls_it():
    kind = "application/vnd.ms-excel; charset=ISO-8859-1"
    page = {"status": 200, "body": "é".encode("utf-8-sig"), "Content_Type": kind}
    with Pages({"/a.csv": page}) as site:
        got = asyncio.run(download(f"{site.url}/a.csv", [site.authority]))
    assert text_in(got.data, "a", got.suffix, got.charset) == "é"


def test_a_pdf_with_no_text_is_not_taken_for_an_empty_one():
    with pytest.raises(DocumentError, match="OCR"):
        text_in(pdf(""), "scan.pdf", ".pdf")


@pytest.mark.parametrize(
    "name", ["../secret", "{top}/secret", "link", "up/secret", ".env", "alias", ".git/config", "\0"]
)
def test_a_folder_gives_nothing_beyond_it_and_no_credentials(tmp_path, name):
    (base := tmp_path / "base").joinpath(".git").mkdir(parents=True)
    for path in (tmp_path / "secret", base / ".env", base / ".git/config", base / "open.txt"):
        path.write_text("x")
    for link, target in {"link": "../secret", "up": "..", "alias": ".env", "loop": "loop"}.items():
        (base / link).symlink_to(target)
    os.mkfifo(base / "pipe")
    with pytest.raises(DocumentError):
        Folder(base).find(name.format(top=tmp_path))
    assert [path.name for path in Folder(base).files()] == ["open.txt"]


def test_a_url_is_held_to_the_address_rules_at_each_redirect():
    with Pages({"/": "Private."}) as other:
        moved = {"status": 302, "Location": other.url}
        with Pages({"/away": moved, "/a": "<p>Café</p>"}) as site:
            got = asyncio.run(download(f"{site.url}/a", [site.authority]))
            assert text_in(got.data, "a", got.suffix, got.charset) == "Café"
            for url, allow in ((f"{site.url}/away", [site.authority]), (other.url, None)):
                with pytest.raises(DocumentError, match=f'"{other.authority}" is not in `allow`'):
                    asyncio.run(download(url, allow))
    assert not other.requests


def test_a_failed_download_names_no_secret():
    with Pages({}) as site, pytest.raises(DocumentError, match="answered 404") as raised:
        url = f"http://me:hunter2@{site.authority}/a?token=hunter2"
        asyncio.run(download(url, [site.authority]))
    assert "hunter2" not in str(raised.value)


def test_a_download_is_limited_by_its_unpacked_size(monkeypatch):
    monkeypatch.setattr(downloading, "MOST_BYTES", 10_000)
    packed = {"status": 200, "body": gzip.compress(b"a" * 99_999), "Content_Encoding": "gzip"}
    with Pages({"/": packed}) as site, pytest.raises(DocumentError, match="is over"):
        asyncio.run(download(site.url, [site.authority]))


def test_the_gate_serves_nobody_without_its_password():
    async def status(site):
        async with Gate([site.authority]) as gate:
            transport = httpx2.AsyncHTTPTransport(proxy=gate.url)
            async with httpx2.AsyncClient(transport=transport) as client:
                return (await client.get(site.url)).status_code

    with Pages({"/": "Hello."}) as site:
        assert (asyncio.run(status(site)), site.requests) == (407, [])


@pytest.mark.parametrize("rest", ["#access_token=S", ";jsessionid=S", "?a=1&code=S", "?pwd=S#top"])
def test_a_secret_is_dropped_from_any_part_of_a_url(rest):
    assert without_secrets(f"https://h/a{rest}") == "https://h/a"
    assert without_secrets("https://h/a?zipcode=1#top") == "https://h/a?zipcode=1#top"


def test_a_page_keeps_its_structure_and_loses_its_machinery():
    page = """<title>T</title><body><script>alert(1)</script><style>p {}</style><h1>Café</h1>
    <a href="/next">on_ward</a> <a href="JavaScript:go()">go</a><img alt="logo" src="data:,AAAA">"""
    text = "".join(PARSERS[".html"](page.encode(), None))
    assert " ".join(text.split()) == "# Café [on_ward](/next) go![logo]()"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<p>a" * 600, "\n".join("a" * 600)),
        ("<input type=checkbox checked> a <input type=checkbox> b", "[x] a [ ] b"),
        ("10<sup>3</sup>", "10<sup>3</sup>"),
        ("<meta charset=iso-8859-1>Café", "Café"),
    ],
    ids=["open tags", "boxes", "a power", "a stale charset"],
)
def test_a_page_loses_no_meaning(page, text):
    assert "".join(PARSERS[".html"](page.encode(), None)) == text


def test_a_word_file_keeps_its_formulas_and_what_is_struck_out():
    math = "http://schemas.openxmlformats.org/officeDocument/2006/math"
    word = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    spaces = f'xmlns="{math}" xmlns:m="{math}" xmlns:w="{word}"'
    body = """<w:r><w:rPr><w:dstrike/></w:rPr><w:t>Old</w:t></w:r><oMathPara><oMath>
    <nary><e><f><num><r><t>a+1</t></r></num><den><sSup>
    <e><d><dPr><begChr m:val="|"/><endChr m:val="|"/></dPr><e><r><t>b</t></r></e></d></e>
    <sup><r><t>2</t></r></sup></sSup></den></f></e></nary></oMath></oMathPara>"""
    body = f"<w:body><w:p>{body}</w:p></w:body>"
    with zipfile.ZipFile(data := io.BytesIO(), "w") as file:
        file.writestr("word/document.xml", f"<w:document {spaces}>{body}</w:document>")
        file.writestr("word/styles.xml", f"<w:styles {spaces}><w:style/></w:styles>")
    assert "".join(PARSERS[".docx"](data.getvalue(), None)) == "~~Old~~∫(a+1)/(|b|^(2))"


def test_slides_give_their_text_tables_charts_and_notes():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Harvest", "Speak up."
    top = slide.shapes.title.top
    slide.shapes.add_group_shape().shapes.add_textbox(0, top + 1, 9, 9).text = "A wet year"
    slide.shapes.add_table(1, 2, 0, top + 2, 9, 9).table.cell(0, 0).text = "Plums"
    (data := CategoryChartData()).categories = ["May", "June"]
    data.add_series("Tonnes", (3, 4.5))
    slide.shapes.add_chart(pptx.enum.chart.XL_CHART_TYPE.LINE, 0, top + 3, 9, 9, data)
    deck.save(file := io.BytesIO())
    assert "".join(PARSERS[".pptx"](file.getvalue(), None)).splitlines() == [
        "## Slide 1",
        "Harvest",
        "A wet year",
        "| Plums |  |",
        "|  | May | June |",
        "| Tonnes | 3 | 4.5 |",
        "Notes: Speak up.",
        "",
    ]
