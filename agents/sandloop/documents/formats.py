"""The text in each format that needs a parser. This runs in the worker."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from sandloop_executor.extras import MissingExtraError, needing

from . import DocumentError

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
    """Cell by cell. MarkItDown goes through pandas, which rounds numbers and makes 007 a 7."""
    import openpyxl  # type: ignore[import-untyped]

    with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            yield f"## {sheet.title}\n"
            sheet.reset_dimensions()  # Some programs record too small a size.
            for row in sheet.values:
                if any(cells := [_cell(it) for it in row]):
                    yield f"| {' | '.join(cells)} |\n"
            yield "\n"


def _cell(value: object) -> str:
    """A spreadsheet shows 15 digits."""
    text = f"{value:.15g}" if isinstance(value, float) else "" if value is None else str(value)
    return " ".join(text.split()).removesuffix(" 00:00:00").replace("|", r"\|")


def _markdown(converter: str, data: bytes, charset: str | None) -> Iterator[str]:
    from markitdown import StreamInfo, converters

    convert = getattr(converters, converter)().convert
    yield convert(io.BytesIO(data), StreamInfo(charset=charset)).markdown


PARSERS: dict[str, Callable[[bytes, str | None], Iterator[str]]] = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), partial(_markdown, "HtmlConverter")),
    ".docx": partial(_markdown, "DocxConverter"),
    ".pptx": partial(_markdown, "PptxConverter"),
    ".xlsx": _workbook,
    ".pdf": _pdf,
}
