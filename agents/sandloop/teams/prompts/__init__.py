"""What the speaker rules ask their models."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ...agents.member import Member

_FIELD = re.compile(r"\{(\w+)\}|([{}])\2")


@cache
def template(name: str) -> str:
    return Path(__file__).with_name(f"{name}.txt").read_text("utf-8").strip()


def filled(text: str, /, **fields: str) -> str:
    """Like `str.format`, but it reaches into no object, and leaves other braces as they are."""
    return _FIELD.sub(lambda found: found[2] or fields.get(found[1], found[0]), text)


def roles(members: Iterable[Member]) -> str:
    return "\n".join(f"{it.name}: {' '.join(it.description.split())}".strip() for it in members)
