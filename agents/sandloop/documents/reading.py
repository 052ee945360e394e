"""From a document's bytes to its text."""

import codecs
import json
import re
import unicodedata
from pathlib import Path

from sandloop_executor.network.gate import MOST_BYTES
from sandloop_executor.options import format_size

from . import DocumentError
from .formats import PARSERS, converted
from .worker import parse

_PLAIN = ".txt .md .markdown .mdx .rst .csv .tsv .json .jsonl .log .xml .yaml .yml .org .tex"
_TO_SAVE_AS = {".doc": ".docx", ".odt": ".docx", ".rtf": ".docx", ".ppt": ".pptx", ".xls": ".xlsx"}
_ESCAPES = re.compile(r"\\\\|(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")
"""Of JSON, for what is not ASCII. A doubled backslash is matched so as to be passed over."""

VERSION = 2
"""Raise it when a file's text comes out otherwise, and an index reads its documents again."""
SUFFIXES = frozenset([*PARSERS, *_PLAIN.split(), *_TO_SAVE_AS])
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
    if suffix in PARSERS:
        text = parse(name, converted, data, name, suffix, charset)
    else:
        text = _decoded(data, name, charset)
    if suffix == ".pdf" and not text.strip():
        raise DocumentError(f"{name} has no text. If it is a scan, run OCR on it first.")
    if suffix in (".json", ".jsonl"):
        text = _ESCAPES.sub(_unescaped, text)
    text = unicodedata.normalize("NFC", text)  # As people type it. macOS may split off accents.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", "\n")


def _unescaped(found: re.Match[str]) -> str:
    if found[0] == "\\\\":
        return found[0]
    return str(json.loads(f'"{found[0]}"')).encode(errors="backslashreplace").decode()


def _decoded(data: bytes, name: str, charset: str | None) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        charset = "UTF-16"  # As PowerShell's `>` and Excel's "Unicode Text" write.
    elif data.startswith(codecs.BOM_UTF8):
        charset = None  # A server's word is often only its default.
    remedy = "If it is text, save it as UTF-8."
    try:
        text = data.decode(charset or "utf-8")
    except (LookupError, UnicodeError):
        raise DocumentError(f"{name} is not {charset or 'UTF-8'} text. {remedy}") from None
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise DocumentError(f"{name} has a NUL character in line {line}. {remedy}")
    return text.removeprefix("\ufeff")
