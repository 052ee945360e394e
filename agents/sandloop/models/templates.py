"""Fitting a valid history to the chat templates of open models, which take less than OpenAI."""

from collections.abc import Sequence
from itertools import groupby

from .history import parts_of
from .protocol import ChatMessage, text_of

_GO_ON: ChatMessage = {"role": "user", "content": "Continue."}
_UNSEEN = {"type": "text", "text": "[a picture, which this model cannot see]"}


def ending_in_a_question(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    """Templates move a late system message to the top, and go on with a final assistant turn."""
    lead = _leading_system(messages)
    fitted = [*messages[:lead]]
    fitted += [_from_the_user(it) if it["role"] == "system" else it for it in messages[lead:]]
    return [*fitted, _GO_ON] if fitted[-1]["role"] == "assistant" else fitted


def alternating(messages: Sequence[ChatMessage], with_system: bool) -> list[ChatMessage]:
    """At most one system message, and then user and assistant in turn, with no names."""
    messages = ending_in_a_question(messages)
    lead = _leading_system(messages)
    system = [_merged(messages[:lead])] if lead else []
    turns = messages[lead:]
    if not with_system:
        system, turns = [], [*map(_from_the_user, system), *turns]
    if not turns or turns[0]["role"] != "user":
        turns = [_GO_ON, *turns]
    fitted = system
    for role, group in groupby(turns, key=lambda it: it["role"]):
        if role == "tool":
            fitted += group
            continue
        if role == "user" and fitted and fitted[-1]["role"] == "tool":
            fitted.append({"role": "assistant", "content": "I have the result."})
        fitted.append(_merged(list(group)))
    return fitted


def without_pictures(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    def blind(message: ChatMessage) -> ChatMessage:
        parts = [part if "text" in part else _UNSEEN for part in parts_of(message)]
        return {**message, "content": text_of({"content": parts})}

    return [blind(it) if isinstance(it["content"], list) else it for it in messages]


def with_instruction(messages: Sequence[ChatMessage], instruction: str) -> list[ChatMessage]:
    """The instruction goes at the end of the first system message, which keeps a prefix stable."""
    system: ChatMessage = {"role": "system", "content": instruction}
    if messages[0]["role"] == "system":
        return [_merged([messages[0], system]), *messages[1:]]
    return [system, *messages]


def _from_the_user(message: ChatMessage) -> ChatMessage:
    return {**message, "role": "user"}


def _leading_system(messages: Sequence[ChatMessage]) -> int:
    return next((n for n, it in enumerate(messages) if it["role"] != "system"), len(messages))


def _merged(turns: Sequence[ChatMessage]) -> ChatMessage:
    """One message for several of one role. Only the last can have calls, since results follow."""
    text = "\n\n".join(filter(None, map(text_of, turns)))
    merged: ChatMessage = {"role": turns[0]["role"], "content": text}
    if any(isinstance(it["content"], list) for it in turns):
        merged["content"] = [part for it in turns for part in parts_of(it)]
    if calls := turns[-1].get("tool_calls"):
        merged["tool_calls"] = calls
    return merged
