"""The text in each format that needs a parser. This runs in the worker."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from typing import Any

from sandloop_executor.extras import MissingExtraError, needing

from . import DocumentError, word

_MOST_CHARACTERS = 20_000_000
_HYPHEN_AT_A_LINES_END = re.compile("\x02(?=(.?))")


def converted(data: bytes, name: str, suffix: str, charset: str | None) -> str:
    text = io.StringIO()
    try:
        with needing("documents", f"Reading {suffix} files"):
            for part in PARSERS[suffix](data, charset):
                text.write(part)
                if text.tell() > _MOST_CHARACTERS:
                    raise DocumentError(
                        f"{name} has over {_MOST_CHARACTERS:,} characters. "
                        "Split it, or read it by code."
                    )
    except (DocumentError, MissingExtraError):
        raise
    except Exception as error:  # Each format's parser has errors of its own.
        cause = f"{type(error).__name__}: {error}".strip(": ")
        raise DocumentError(
            f"{name} cannot be read as {suffix} ({cause:.120}). "
            "It may be damaged, too large or locked by a password."
        ) from None
    return text.getvalue().rstrip()


def _pdf(data: bytes, charset: str | None) -> Iterator[str]:
    import pypdfium2  # type: ignore[import-untyped]

    with closing(pypdfium2.PdfDocument(data)) as document:
        for page in document:
            with closing(page):
                text = page.get_textpage().get_text_bounded()
            yield _HYPHEN_AT_A_LINES_END.sub(lambda it: "" if it[1].islower() else "-", text)
            yield "\n\n"


def _workbook(data: bytes, charset: str | None) -> Iterator[str]:
    """Cell by cell. pandas would round numbers, and make 007 a 7."""
    import openpyxl  # type: ignore[import-untyped]

    with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            yield f"## {sheet.title}\n"
            sheet.reset_dimensions()  # Some programs record too small a size.
            yield from _rows(sheet.values)
            yield "\n"


def _rows(table: Iterable[Iterable[object]]) -> Iterator[str]:
    for row in table:
        if any(cells := [_cell(it) for it in row]):
            yield f"| {' | '.join(cells)} |\n"


def _cell(value: object) -> str:
    """A spreadsheet shows 15 digits."""
    text = f"{value:.15g}" if isinstance(value, float) else "" if value is None else str(value)
    return " ".join(text.split()).removesuffix(" 00:00:00").replace("|", r"\|")


def _page(data: bytes, charset: str | None) -> Iterator[str]:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(data, "html.parser", from_encoding=charset or "utf-8")
    for link in page.select('a[href^="javascript:" i], a[href^="data:" i]'):
        link.unwrap()
    for picture in page.select('img[src^="data:" i]'):
        picture["src"] = ""
    for box in page.select('input[type="checkbox" i]'):
        box.replace_with("[x]" if box.has_attr("checked") else "[ ]")
    converter = MarkdownConverter(heading_style="atx", escape_underscores=False, sup_symbol="<sup>")
    try:
        yield converter.convert_soup(page.body or page).strip()
    except RecursionError:  # Each tag that is left open, as <p> may be, nests the rest.
        yield (page.body or page).get_text("\n", strip=True)


def _word(data: bytes, charset: str | None) -> Iterator[str]:
    import mammoth  # type: ignore[import-untyped]

    no_picture = mammoth.images.img_element(lambda picture: {"src": ""})
    html = mammoth.convert_to_html(word.mended(data), convert_image=no_picture).value
    yield from _page(html.encode(), "utf-8")


def _slides(data: bytes, charset: str | None) -> Iterator[str]:
    import pptx

    for number, slide in enumerate(pptx.Presentation(io.BytesIO(data)).slides, 1):
        yield f"## Slide {number}\n"
        yield from _shapes(slide.shapes)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            yield f"Notes: {notes.text}\n"
        yield "\n"


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda it: (it.top or 0, it.left or 0)):
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text.replace("\v", "\n") + "\n"
        elif getattr(shape, "has_table", False):
            yield from _rows([cell.text for cell in row.cells] for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)
        else:  # What a picture says of itself.
            yield "".join(f"{it}\n" for it in shape.element.xpath(".//p:cNvPr/@descr"))


def _chart(chart: Any) -> Iterator[str]:
    if chart.has_title:
        yield f"{chart.chart_title.text_frame.text}\n"
    with suppress(ValueError):  # A kind that python-pptx cannot read, such as a 3-D one.
        for plot in chart.plots:
            yield from _rows(
                [["", *plot.categories], *([it.name, *it.values] for it in plot.series)]
            )


PARSERS: dict[str, Callable[[bytes, str | None], Iterator[str]]] = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), _page),
    ".docx": _word,
    ".pptx": _slides,
    ".xlsx": _workbook,
    ".pdf": _pdf,
}
