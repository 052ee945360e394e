"""The orchestrator's judgement of each step, read from whatever a model makes of JSON."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..conversation.selection import mentioned

_QUESTIONS = ("is_request_satisfied", "is_in_loop", "is_progress_being_made")
_KEYS = (*_QUESTIONS, "next_speaker", "instruction_or_question")
_KEY = re.compile(rf"({'|'.join(key.replace('_', '[_ ]') for key in _KEYS)})[*'\" ]*[:=]", re.I)
_VALUE = r"""[\s*]*(?:"((?:[^"\\]|\\.)*)|'([^']*)|([^,}\n]*))"""
_LONGEST = 20_000


@dataclass(frozen=True, slots=True)
class Ledger:
    is_satisfied: bool = False
    reason: str = ""
    is_stalled: bool = True
    next_speaker: str | None = None
    instruction: str = ""


def schema(names: Collection[str], may_be_done: bool) -> dict[str, Any]:
    """Unless it is ruled out, a small model calls a task done before anyone has worked on it."""
    answers: list[dict[str, Any]] = [{"type": "boolean"}] * len(_QUESTIONS)
    if not may_be_done:
        answers[0] = {"type": "boolean", "enum": [False]}
    answers += [{"type": "string", "enum": list(names)}, {"type": "string"}]
    entries = (_object(reason={"type": "string"}, answer=answer) for answer in answers)
    return _object(**dict(zip(_KEYS, entries, strict=True)))


def read(text: str, names: Collection[str]) -> Ledger | None:
    """None unless it says that the task is done, or else who speaks next."""
    entries = _parsed(text) or _scraped(text[:_LONGEST])
    answers = {key: it.get("answer") if isinstance(it, dict) else it for key, it in entries.items()}
    is_satisfied, is_in_loop, is_moving = (_truth(answers.get(key)) for key in _QUESTIONS)
    if is_satisfied:
        return Ledger(True, _reason(entries[_QUESTIONS[0]]))
    named = mentioned(_text(answers.get("next_speaker")), names) if names else []
    if len(names) == 1 and is_satisfied is not None:
        named = list(names)
    if len(named) != 1:
        return None
    return Ledger(
        is_stalled=bool(is_in_loop) or is_moving is False,
        next_speaker=named[0],
        # A small model may word the instruction as its reason, and leave the answer empty.
        instruction=_text(answers.get(_KEYS[-1])) or _reason(entries.get(_KEYS[-1])),
    )


def _parsed(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        entries, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
        return {key: entries[key] for key in _KEYS if key in entries}
    return {}


def _scraped(text: str) -> dict[str, Any]:
    """For JSON that is cut off, wrongly quoted or nested, or is a list in plain words."""
    _, *parts = _KEY.split(text)
    entries: dict[str, Any] = {}
    for key, rest in zip(parts[::2], parts[1::2], strict=True):
        answer = _value(r"answer[*'\" ]*[:=]", rest) or _value(r"\A(?!\s*\{)", rest)
        entry = {"reason": _value(r"reason[*'\" ]*[:=]", rest), "answer": answer}
        entries.setdefault(key.lower().replace(" ", "_"), entry)
    return entries


def _value(label: str, text: str) -> str:
    found = re.search(label + _VALUE, text, re.I)
    return next(filter(None, found.groups()), "") if found else ""


def _truth(answer: object) -> bool | None:
    word = re.match(r"\W*(?:(true|yes)|false|no)\b(?! ?(?:or|/|only|if))", str(answer), re.I)
    return bool(word[1]) if word else None


def _reason(entry: object) -> str:
    return _text(entry.get("reason")) if isinstance(entry, dict) else ""


def _text(answer: object) -> str:
    if isinstance(answer, list):
        return " ".join(it for it in answer if isinstance(it, str))
    return answer.strip() if isinstance(answer, str) else ""


def _object(**properties: Any) -> dict[str, Any]:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}
