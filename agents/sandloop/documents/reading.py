"""From a document's bytes to its text."""

import codecs
import io
import logging
from pathlib import Path

from sandloop_executor.extras import needing
from sandloop_executor.network.gate import MOST_BYTES
from sandloop_executor.options import format_size

from . import DocumentError

_CONVERTERS = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), "HtmlConverter"),
    ".pdf": "PdfConverter",
    ".docx": "DocxConverter",
    ".pptx": "PptxConverter",
    ".xlsx": "XlsxConverter",
}
_PLAIN = ".txt .md .markdown .mdx .rst .csv .tsv .json .jsonl .log .xml .yaml .yml .org .tex"
_TO_SAVE_AS = {".doc": ".docx", ".odt": ".docx", ".rtf": ".docx", ".ppt": ".pptx", ".xls": ".xlsx"}

SUFFIXES = frozenset([*_CONVERTERS, *_PLAIN.split(), *_TO_SAVE_AS])
"""What is taken from a folder."""


def content_of(path: Path, name: str) -> bytes:
    try:
        if not path.is_file():  # Reading a pipe or a device would never end.
            raise DocumentError(f"{name} is not a plain file.")
        if path.stat().st_size > MOST_BYTES:
            raise too_large(name)
        return path.read_bytes()
    except OSError as error:
        raise DocumentError(f"{name} cannot be read ({error.strerror}).") from None


def too_large(name: str) -> DocumentError:
    return DocumentError(f"{name} is over {format_size(MOST_BYTES)}. Split it, or read it by code.")


def text_in(data: bytes, name: str, suffix: str, charset: str | None = None) -> str:
    """Markdown for HTML and Office files. Any kind that is not known is taken for plain text."""
    if (suffix := suffix.lower()) in _TO_SAVE_AS:
        raise DocumentError(
            f"{name} cannot be read in this format. Save it as {_TO_SAVE_AS[suffix]}."
        )
    if suffix in _CONVERTERS:
        text = _converted(data, name, suffix, charset)
    else:
        text = _decoded(data, name, charset)
    if suffix == ".pdf" and not text.strip():
        raise DocumentError(f"{name} has no text. If it is a scan, run OCR on it first.")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", "\n")


def _decoded(data: bytes, name: str, charset: str | None) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        charset = "UTF-16"  # As PowerShell's `>` and Excel's "Unicode Text" write.
    fault = DocumentError(
        f"{name} is not {charset or 'UTF-8'} text. If it is text, save it as UTF-8."
    )
    try:
        text = data.decode(charset or "utf-8")
    except (LookupError, UnicodeError):
        raise fault from None
    if "\0" in text:
        raise fault
    return text.removeprefix("\ufeff")


def _converted(data: bytes, name: str, suffix: str, charset: str | None) -> str:
    with needing("documents", f"Reading {suffix} files"):
        from markitdown import StreamInfo, converters

    logging.getLogger("pdfminer").setLevel(logging.ERROR)  # It warns of every odd font.
    converter = getattr(converters, _CONVERTERS[suffix])()
    try:
        result = converter.convert(io.BytesIO(data), StreamInfo(extension=suffix, charset=charset))
    except Exception as error:  # Each format's parser has errors of its own.
        cause = f"{type(error).__name__}: {error}".strip(": ")
        raise DocumentError(
            f"{name} cannot be read as {suffix} ({cause:.120}). "
            "It may be damaged, too large or locked by a password."
        ) from None
    return str(result.markdown)
