"""Asking a model who speaks next, and reading its answer leniently."""

import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import lru_cache

from ..models import ChatMessage
from ..prompting import Prompts

_RETRY = Prompts(__file__)("selection")
_GAP = r"(?:[\s_-]|\\_)+"
_LETTER = r"[0-9A-Za-z\u00c0-\u052f]"
"""Of the scripts that put spaces between words. In others, a name may touch its neighbours."""
_LONGEST_ANSWER = 4000


async def select_speaker(
    ask: Callable[[Sequence[ChatMessage]], Awaitable[str]],
    candidates: Sequence[str],
    everyone: Collection[str] = (),
    *,
    attempts: int = 3,
    correction: Callable[[list[str]], str] | None = None,
) -> str | None:
    """The one candidate that a model names, or None if it never does. A sole one costs no call.

    Args:
        ask: Gets the model's answer to the caller's prompt, followed by these turns.
        candidates: Those who may speak. Leave out an agent that `is_idle`.
        everyone: The others too, so that `code reviewer` is not taken for `reviewer`.
        attempts: How many answers to ask for at most.
        correction: What to reply to an answer that names these candidates: several, or none.
    """
    if len(candidates) == 1:
        return candidates[0]
    retries: list[ChatMessage] = []
    for _ in range(attempts):
        answer = await ask(retries)
        named = [it for it in mentioned(answer, [*candidates, *everyone]) if it in candidates]
        if len(named) == 1:
            return named[0]
        retry = correction(named) if correction else _RETRY.format(names=", ".join(candidates))
        retries = [
            *retries,
            {"role": "assistant", "content": answer.strip() or "(nothing)"},
            {"role": "user", "content": retry},
        ]
    return None


def mentioned(text: str, names: Collection[str]) -> list[str]:
    """The names that stand whole in `text`, in its order.

    Case and markup do not matter, and spaces, hyphens and underscores stand for each other.
    Of names that are the same but for that, the one that is spelt exactly is meant.
    """
    if text.strip() in names:
        return [text.strip()]
    pattern, longest_first = _pattern(tuple(dict.fromkeys(names)))
    found: dict[str, None] = {}
    for match in pattern.finditer(text[:_LONGEST_ANSWER]):
        assert match.lastindex
        found[match[0] if match[0] in names else longest_first[match.lastindex - 1]] = None
    return list(found)


@lru_cache(maxsize=256)
def _pattern(names: tuple[str, ...]) -> tuple[re.Pattern[str], list[str]]:
    longest_first = sorted(names, key=len, reverse=True)
    spellings = (
        _GAP.join(map(re.escape, filter(None, re.split(_GAP, name)))) or re.escape(name)
        for name in longest_first
    )
    either = "|".join(f"({spelling})" for spelling in spellings)
    whole = rf"(?<!{_LETTER})(?<!{_LETTER}_)(?:{either})(?!_?{_LETTER})"
    return re.compile(whole, re.IGNORECASE), longest_first
