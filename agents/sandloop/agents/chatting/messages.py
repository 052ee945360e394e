"""Messages as agents store them: plain dicts, whose roles are relative to their owner."""

import re
from collections.abc import Mapping
from typing import Any

from ...models import FunctionCall, text_of
from ..declining import DECLINES, MARK
from ..errors import ArgumentError
from ..protocols import Message, Reply

_KEYS = (
    "function_call",
    "tool_calls",
    "tool_responses",
    "tool_call_id",
    "name",
    "context",
    DECLINES,
)
_RESULT_ROLES = ("tool", "function")
_EXECUTION_REPORT = re.compile(r"exitcode: -?\d+ \(execution ")


def as_message(reply: Reply) -> Message:
    if isinstance(reply, str):
        return {"content": reply}
    if isinstance(reply, dict):
        return reply
    raise ArgumentError(f"A message must be text or a dict, not {type(reply).__name__}.")


def as_stored(reply: Reply, role: str, author: str) -> Message:
    """`role` is `assistant` in the author's history and `user` in the recipient's."""
    message = as_message(reply)
    content, has_call = message.get("content"), carries_call(message)
    if content is None and not has_call:
        raise ArgumentError(f"A message from {author} has neither `content` nor a tool call.")
    stored = {"content": "" if content is None else content}
    stored.update((key, message[key]) for key in _KEYS if message.get(key) is not None)
    if has_call:
        stored["role"] = "assistant"
    else:
        stored["role"] = message["role"] if is_tool_result(message) else role
        stored.setdefault("name", author)
    return stored


def mark_of(message: Mapping[str, Any]) -> dict[str, str]:
    """What must go with a message, or its `metadata`, from one form of agent to the other."""
    return MARK if message.get(DECLINES) else {}


def carries_call(message: Message) -> bool:
    return bool(message.get("tool_calls") or message.get("function_call"))


def calls_in(message: Message) -> list[FunctionCall]:
    """Its tool calls, and its legacy function call."""
    legacy = [{"function": call}] if (call := message.get("function_call")) else []
    return [FunctionCall.from_tool_call(it) for it in [*legacy, *(message.get("tool_calls") or ())]]


def is_tool_result(message: Message) -> bool:
    return message.get("role") in _RESULT_ROLES


def execution_report(exit_code: int, output: str) -> str:
    outcome = "failed" if exit_code else "succeeded"
    return f"exitcode: {exit_code} (execution {outcome})\nCode output: {output}"


def is_execution_report(message: Message) -> bool:
    return bool(_EXECUTION_REPORT.match(text_of(message)))


def is_output(message: Message) -> bool:
    """What a tool or a program gave back, and nobody said."""
    return is_tool_result(message) or is_execution_report(message)


def is_empty(message: Message) -> bool:
    content = message.get("content") or ""
    has_substance = carries_call(message) or is_tool_result(message)
    return isinstance(content, str) and not content.strip() and not has_substance


def in_words(message: Message) -> str:
    """For a reader who takes only text."""
    calls = [f"Calls {call.name}({call.arguments})" for call in calls_in(message)]
    return "\n".join(filter(None, [text_of(message), *calls]))
