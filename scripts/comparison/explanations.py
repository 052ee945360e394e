"""The entries of docs/autogen.md, each with a test for exactly the differences that it explains."""

import ast
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import sandloop
from comparison.differences import ABSENT, Difference

_PROMPTS = [
    path.read_text("utf-8").strip()
    for pattern in ("agents/**/*.txt", "groups/prompts/*.txt")
    for path in Path(sandloop.__file__).parent.glob(pattern)
]


def _is_text(it: Difference) -> bool:
    return isinstance(it.theirs, str) and isinstance(it.ours, str)


def _history(run: dict[str, Any]) -> list[str]:
    return [message["content"] or "" for message in run.get("result", {}).get("chat_history", ())]


def _sent(run: dict[str, Any]) -> list[str]:
    return [message["content"] or "" for each in run["requests"] for message in each["messages"]]


def _follows_from_length(it: Difference) -> bool:
    """A chat that ends elsewhere has other last messages, requests, summary and cost."""
    return it.path[-1] in ("rest", "summary") or "cost" in it.path


def own_prompts(it: Difference) -> bool:
    return _is_text(it) and any(it.ours.startswith(prompt) for prompt in _PROMPTS)


def token_counts(it: Difference) -> bool:
    """As many requests were made, in other words. Those words need an entry of their own."""
    is_about_prompt = "cost" in it.path and it.path[-1] != "completion_tokens"
    theirs, ours = _sent(it.their_run), _sent(it.our_run)
    is_reworded = len(theirs) == len(ours) and theirs != ours
    return is_about_prompt and is_reworded and it.theirs not in (0, ABSENT)


def trailing_terminate(it: Difference) -> bool:
    theirs, ours = _history(it.their_run), _history(it.our_run)
    ends_sooner = len(ours) < len(theirs) and ours[-1].endswith(" TERMINATE")
    return ends_sooner and _follows_from_length(it)


def code_first(it: Difference) -> bool:
    theirs, ours = _history(it.their_run), _history(it.our_run)
    ran_it = bool(theirs) and ours[:-1] == theirs and ours[-1].startswith("exitcode: ")
    return ran_it and theirs[-1].endswith("```\nTERMINATE") and _follows_from_length(it)


def stall(it: Difference) -> bool:
    theirs, ours = _history(it.their_run), _history(it.our_run)
    only_repeats = len(ours) < len(theirs) and set(theirs[len(ours) :]) <= set(ours[-2:])
    return only_repeats and _follows_from_length(it)


def no_content(it: Difference) -> bool:
    return it.path[-1] == "content" and it.theirs in (None, "None") and it.ours == ""


def tool_result(it: Difference) -> bool:
    if not _is_text(it) or it.parents[1].get("role") != "tool":
        return False
    with suppress(ValueError, SyntaxError):
        return bool(ast.literal_eval(it.theirs) == json.loads(it.ours))
    return bool(it.theirs.startswith("Error: ") and it.ours.startswith("Error: "))


def earlier_result(it: Difference) -> bool:
    later = it.their_run.get("again", {}).get("chat_history")
    was_overwritten = later is not None and it.their_run["result"]["chat_history"] == later
    return was_overwritten and it.path[:2] == ("result", "chat_history")


def hook_stored(it: Difference) -> bool:
    """The model was shown the same text in both runs, but only AG2 has stored it."""
    is_stored = it.path[0] != "requests" and it.path[-1] == "content"
    return (
        is_stored
        and _is_text(it)
        and it.theirs in _sent(it.our_run)
        and it.theirs.startswith(it.ours)
    )


def on_the_wire(it: Difference) -> bool:
    if it.path[0] != "requests" or len(it.path) != 5:
        return False
    theirs, ours = it.parents
    is_labelled = it.ours == f"{ours.get('name')}: {it.theirs}"
    is_late_system = theirs["role"] == "system" and ours["role"] == "user" and it.path[3] != 0
    return is_labelled or (is_late_system and it.path[-1] in ("role", "name"))


def selector_usage(it: Difference) -> bool:
    return "cost" in it.path and "group" in it.our_run and it.theirs in (0, ABSENT)


EXPLANATIONS: dict[str, Callable[[Difference], bool]] = {
    "Prompts": own_prompts,
    "Token counts": token_counts,
    "Trailing TERMINATE": trailing_terminate,
    "Code before TERMINATE": code_first,
    "Stalls": stall,
    "Content": no_content,
    "Tool results": tool_result,
    "Earlier results": earlier_result,
    "Last-message hook": hook_stored,
    "Requests": on_the_wire,
    "Selector usage": selector_usage,
}


def explanation_of(difference: Difference) -> str | None:
    fitting = (name for name, explains in EXPLANATIONS.items() if explains(difference))
    return next(fitting, None)
