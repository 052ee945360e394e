r"""Untrusted output, made safe for a terminal or for the log of a CI job.

A runner obeys lines such as `::add-mask::x` and `##[error]x`. One character of each is written as
its escape, as in `#\u0023[error]x`. That can still be read, and in JSON it is still the same data.
"""

import codecs
import re
from typing import Protocol

from .text import inert

_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_UNFINISHED = re.compile(r"(?:\r|\x1b(?:\[[0-9;?]{0,32})?)\Z")
# A runner may compare text in a way that overlooks invisible characters, so none counts here.
_COMMAND = re.compile(
    r"""
      ^(?:[ \t]|[^\0-\x7f])*+:(?=[^\0-\x7f]*+:)                     # GitHub
    | \#[^\0-\x7f]*+\#(?=(?:[A-Za-z]|[^\0-\x7f])*+\[)               # GitHub, Azure and TeamCity
    | section_(?:start|end):                                        # GitLab
    """,
    re.MULTILINE | re.VERBOSE,
)

_Decoder = codecs.getincrementaldecoder("utf-8")


def plain(text: str) -> str:
    """Text that can neither control a terminal nor write over itself."""
    return inert(_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))


def defused(lines: str) -> str:
    """Whole lines, with nothing that a terminal or a runner would act on."""
    text = plain(lines).replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
    return _COMMAND.sub(lambda found: f"{found[0][:-1]}\\u{ord(found[0][-1]):04x}", text)


class Filter(Protocol):
    def feed(self, data: bytes, final: bool = False) -> bytes:
        """What may be written now. One stream is fed in pieces, which may be cut anywhere."""


class Unchanged:
    def feed(self, data: bytes, final: bool = False) -> bytes:
        return data


class ForTerminal:
    """Holds back only a sequence that has been cut in two."""

    def __init__(self) -> None:
        self._decoder = _Decoder("replace")
        self._held = ""

    def feed(self, data: bytes, final: bool = False) -> bytes:
        text = self._held + self._decoder.decode(data, final)
        cut = None if final else _UNFINISHED.search(text[-40:])
        self._held = cut[0] if cut else ""
        return plain(text.removesuffix(self._held)).encode()


class ForLog:
    """Gives only whole lines, so that no other stream or program can complete a command."""

    def __init__(self, longest_line: float) -> None:
        self._longest_line = longest_line
        self._held = bytearray()

    def feed(self, data: bytes, final: bool = False) -> bytes:
        lines, newline, rest = data.rpartition(b"\n")
        whole = b""
        if newline:
            whole, self._held = bytes(self._held) + lines + newline, bytearray()
        self._held += rest
        if self._held and (final or len(self._held) > self._longest_line):
            whole, self._held = whole + self._held + b"\n", bytearray()
        return defused(whole.decode(errors="replace")).encode()
