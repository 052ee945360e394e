"""Code that was declined, which no other executor in the conversation may then run."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from ..code_blocks import CodeBlock, find_code
from ..events import BaseChatMessage

DECLINES = "declines_code"
"""The key that marks a refusal, in a dict or in a message's `metadata`. So it is saved with it."""
MARK = {DECLINES: "yes"}

_ASSENT = re.compile(r"((y|yes|ok|okay|approved?|go ahead|run it|please)\b[\s,.!]*+)+", re.I)
_REFUSAL = re.compile(
    r"^(n|no|nope|no thanks|stop|wait|reject(ed)?|declined?|deny|denied)\s*($|[,.!;:-])"
    r"|\b(don['\u2019]?t|do not|never) (run|execute)\b",
    re.I,
)


class Said(NamedTuple):
    source: str
    text: str
    declines: bool

    @classmethod
    def of(cls, message: BaseChatMessage) -> "Said":
        return cls(message.source, message.to_runnable_text(), DECLINES in message.metadata)


def is_refusal(answer: str) -> bool:
    return bool(_REFUSAL.search(answer.strip()))


def is_assent(answer: str) -> bool:
    return bool(_ASSENT.fullmatch(answer.strip()))


def not_declined(blocks: Sequence[CodeBlock], heard: Sequence[Said]) -> list[CodeBlock]:
    """A refusal is of all the code before it, until whoever refused assents.

    It covers that code sent again, and any part of it that someone other than its author quotes.
    """
    refusals: dict[str, int] = {}
    for place, said in enumerate(heard):
        if said.declines:
            refusals[said.source] = place
        elif said.source in refusals and is_assent(said.text):
            del refusals[said.source]
    written = [[(lines_of(it), said.source) for it in find_code(said.text)] for said in heard]
    declined = [*chain(*written[: max(refusals.values(), default=0)])]
    authors = dict(chain(*written))

    def is_declined(code: str) -> bool:
        return any(code == it or (code in it and who != authors.get(code)) for it, who in declined)

    return [block for block in blocks if not is_declined(lines_of(block))]


def lines_of(block: CodeBlock) -> str:
    """One block quotes another, in whole or in part, if this of it is in that of the other."""
    return "\n".join(["", *filter(None, map(str.rstrip, block.code.splitlines())), ""])
