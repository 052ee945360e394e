"""Worked examples, chosen for their likeness to the task.

A small model pads its script with whatever it has heard of, unless it has just seen a short one.
In the text files, `====` parts the examples and `----` parts a request from its reply. An example's
cues are patterns for the start of a word in the task. Those with a `>` say what it takes for
granted: the kind of file that it writes, or `>several` inputs.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from ...models import ChatMessage

_MOST_CHOSEN = 2
_FILE_NAME = re.compile(r"\S*\w\.[A-Za-z]\w{1,6}\b")
_LAYOUT = re.compile(r"\b(?:file|sheet|tab)s? (?:of \w+ )?(?:for each|per) \w+", re.IGNORECASE)
"""How the inputs are laid out, which reads like a request to group them."""
_KINDS = {
    **dict.fromkeys((".csv", ".tsv", ".xlsx", ".parquet"), ">csv"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".svg", ".pdf"), ">png"),
    ".json": ">json",
}


@dataclass(frozen=True, slots=True)
class Example:
    needs: frozenset[str]
    cues: tuple[str, ...]
    request: str
    reply: str


def examples_for(task: str, inputs: Sequence[str], outputs: Sequence[str]) -> list[ChatMessage]:
    """Those that never change come first, for a server to cache, and the most alike comes last."""
    named = [it for it in _FILE_NAME.findall(task) if not any(name in it for name in inputs)]
    given = {_KINDS.get(PurePosixPath(it).suffix.lower(), ">txt") for it in outputs or named}
    given = (given or {">txt", ">png"}) | ({">several"} if len(inputs) > 1 else set())
    fitting = [it for it in library() if it.needs and it.needs <= given]
    chosen = _most_alike(_LAYOUT.sub("", _FILE_NAME.sub("", task)), fitting)
    return [
        message
        for example in [*(it for it in library() if not it.needs), *reversed(chosen)]
        for message in _exchange(example)
    ]


@cache
def library() -> list[Example]:
    files = sorted(Path(__file__).parent.glob("*.txt"))
    return [_parsed(it) for file in files for it in file.read_text("utf-8").split("====\n")]


def _most_alike(task: str, examples: list[Example]) -> list[Example]:
    uses = Counter(cue for example in examples for cue in example.cues)

    def likeness(example: Example) -> float:
        """A cue counts for more the fewer examples have it. A first cue is the subject itself."""
        found = [cue for cue in example.cues if re.search(rf"\b(?:{cue})", task, re.IGNORECASE)]
        is_off_subject = example.cues and example.cues[0] not in found
        score = sum(uses[cue] ** -0.25 for cue in found) * (0.4 if is_off_subject else 1)
        return float(score + 1.5 * (">several" in example.needs) + 0.01 / (1 + len(example.cues)))

    ranked = sorted(examples, key=likeness, reverse=True)[:_MOST_CHOSEN]
    return [it for it in ranked if likeness(it) >= 0.75 * likeness(ranked[0])]


def _exchange(example: Example) -> list[ChatMessage]:
    return [
        {"role": "user", "content": example.request},
        {"role": "assistant", "content": example.reply},
    ]


def _parsed(text: str) -> Example:
    marks = re.match(r"(?:cues: (.*)\n)?", text)
    assert marks
    words = (marks[1] or "").split()
    request, reply = text[marks.end() :].strip().split("\n----\n")
    needs = frozenset(word for word in words if word.startswith(">"))
    return Example(needs, tuple(word for word in words if word not in needs), request, reply)
