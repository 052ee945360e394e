"""Whether a PDF file shows anything. Only matplotlib's are judged: it clips data to the axes."""

from __future__ import annotations

import re
import zlib
from contextlib import suppress

_STREAM = re.compile(rb"(?s)\nstream\n(.*?)\nendstream")
_PAGE = b"/DeviceRGB CS"
_MOST_READ = 1024 * 1024
"""No blank figure is larger."""


def look(path: str) -> str:
    """What is wrong with the document, or nothing."""
    with open(path, "rb") as file:
        data = file.read(_MOST_READ)
    if b"%PDF-" not in data[:1024]:
        return "is not a valid PDF"
    if len(data) == _MOST_READ or b"Matplotlib pdf backend" not in data:
        return ""
    pages = [it.split() for it in map(unpacked, _STREAM.findall(data)) if it.startswith(_PAGE)]
    return "is a blank figure" if pages and all(map(is_blank, pages)) else ""


def unpacked(stream: bytes) -> bytes:
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(stream, _MOST_READ)
    return stream


def is_blank(words: list[bytes]) -> bool:
    """Beside a background, nothing at all; or else bare axes, with their ticks and titles."""
    if {b"W", b"c", b"Do"}.intersection(words):  # A clip, a curve, a picture.
        return False
    shapes, has_lines = words.count(b"h"), b"S" in words
    return (shapes == 2 and has_lines) or (shapes < 2 and not has_lines and b"BT" not in words)
