"""Passages as a model is shown them, and an answer with the sources that it rests on."""

import re
from collections.abc import Sequence

from ..agents.replying.stop_word import STOP_WORD
from ..memory.protocol import Document

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_CITATION = re.compile(r"(?<![\w)])\[(\d{1,3}(?:, ?\d{1,3})*)]")
_MOST_LISTED = 5


def source_of(passage: Document) -> str:
    return " ".join(str((passage.get("metadata") or {}).get("source") or passage["id"]).split())


def numbered(passages: Sequence[Document]) -> str:
    shown = (f"[{n}] {source_of(it)}\n{it['content']}" for n, it in enumerate(passages, 1))
    return "\n\n".join(shown)


def with_sources(answer: str, passages: Sequence[Document]) -> str:
    """Those that it cites, or else those that it was given. A stop word stays at the end."""
    words = answer.rstrip().removesuffix(STOP_WORD).rstrip()
    if not (words and passages):
        return answer
    marks = ",".join(_CITATION.findall(_CODE.sub("", words)))
    cited = sorted({int(it) for it in marks.split(",") if it} & set(range(1, len(passages) + 1)))
    if cited:
        line = "Sources: " + ", ".join(f"[{n}] {source_of(passages[n - 1])}" for n in cited)
    else:
        names = list(dict.fromkeys(map(source_of, passages)))
        more = f" and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)
        line = f"Sources consulted: {', '.join(names[:_MOST_LISTED])}{more}"
    return f"{words}\n\n{line}{answer.rstrip()[len(words) :]}"
