"""Making any history one that a strict server accepts. The caller's messages are never changed."""

import json
import re
import zlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from sandloop_executor.errors import ConfigurationError

from .messages import AnyMessage, LLMMessage
from .protocol import ChatMessage, ContentPart, FunctionCall, text_of

NO_RESULT = "This call has no result: it was not run."
_SAFE_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)
_SAFE_ID = re.compile(r"[\w.:-]{1,40}", re.ASCII)
_ROLES = ("system", "developer", "user", "assistant")


def for_the_wire(messages: Iterable[AnyMessage]) -> list[ChatMessage]:
    """Only known keys, safe names, and each call followed at once by exactly one result.

    Where several speak as `user`, each turn starts with its speaker's name, since many servers
    do not pass `name` on to the model.
    """
    given = list(_flattened(messages))
    if not given:
        raise ConfigurationError("There are no messages to send. Give at least one.")
    is_crowd = has_several_voices(given)
    wire: list[ChatMessage] = []
    calls = _Calls()
    for message in given:
        role = message.get("role", "user")
        if role in ("tool", "function"):
            wire += calls.answer(message)
        elif message.get("tool_calls") or message.get("function_call"):
            wire += calls.make(message)
        elif role in _ROLES:
            wire.append(_spoken(message, role, labelled=role == "user" and is_crowd))
        else:
            raise ConfigurationError(
                f"A message has the role {role!r}. Use system, user, assistant or tool."
            )
    return wire


def has_several_voices(messages: Iterable[Mapping[str, Any]]) -> bool:
    voices = {it.get("name") for it in messages if it.get("role", "user") == "user"}
    return len(voices - {None, ""}) > 1


@lru_cache(maxsize=1024)
def safe_name(name: str) -> str:
    """A name that every server takes. Names that differ stay different."""
    if _SAFE_NAME.fullmatch(name):
        return name
    stem = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).strip("_")[:55] or "name"
    return f"{stem}_{zlib.crc32(name.encode(errors='backslashreplace')):08x}"


def parts_of(message: ChatMessage) -> list[ContentPart]:
    content = message["content"]
    return content if isinstance(content, list) else [{"type": "text", "text": content or ""}]


def _flattened(messages: Iterable[AnyMessage]) -> Iterator[Mapping[str, Any]]:
    for message in messages:
        if isinstance(message, dict | Mapping):
            if results := message.get("tool_responses"):
                yield from ({**result, "role": "tool"} for result in results)
            # A person may speak in the message that answers the calls.
            if not results or message.get("role") != "tool":
                yield message
        elif isinstance(message, LLMMessage):
            yield from message.as_messages()
        else:
            raise ConfigurationError(
                f"A message cannot be a {type(message).__name__}. "
                'Give a list of dicts such as {"role": "user", "content": "Hello"}.'
            )


def _spoken(message: Mapping[str, Any], role: Any, labelled: bool) -> ChatMessage:
    content = message.get("content")
    if not isinstance(content, str) and not (role == "user" and isinstance(content, list)):
        content = text_of(message)
    if not (name := message.get("name")):
        return {"role": role, "content": content}
    if labelled and isinstance(content, str):
        content = f"{name}: {content}"
    elif labelled:
        content = [{"type": "text", "text": f"{name}:"}, *content]
    return {"role": role, "content": content, "name": safe_name(name)}


class _Calls:
    """Each call gets a stand-in result at once, which the real one fills in whenever it comes."""

    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._waiting: defaultdict[str, deque[ChatMessage]] = defaultdict(deque)

    def make(self, message: Mapping[str, Any]) -> list[ChatMessage]:
        given = message.get("tool_calls") or [{"function": message["function_call"]}]
        calls = [FunctionCall.from_tool_call(it) for it in given]
        for call in calls:  # Some servers use one id again and again, so the newest call has it.
            self._waiting.pop(call.id, None)
        sent: list[dict[str, Any]] = []
        results: list[ChatMessage] = []
        for call in calls:
            valid = FunctionCall(self._id(call.id), safe_name(call.name), _object(call.arguments))
            sent.append(valid.as_tool_call())
            results.append({"role": "tool", "tool_call_id": valid.id, "content": NO_RESULT})
            self._waiting[call.id].append(results[-1])
        content = text_of(message) or None
        return [{"role": "assistant", "content": content, "tool_calls": sent}, *results]

    def answer(self, result: Mapping[str, Any]) -> list[ChatMessage]:
        """What is to be added for a result: nothing, unless its call is missing."""
        if waiting := self._waiting.get(result.get("tool_call_id") or ""):
            waiting.popleft()["content"] = text_of(result)
            return []
        return [{"role": "user", "content": f"Result of a tool: {text_of(result)}"}]

    def _id(self, given: str) -> str:
        made, n = given, len(self._ids)
        while made in self._ids or not _SAFE_ID.fullmatch(made):
            made, n = f"call{n:05}", n + 1
        self._ids.add(made)
        return made


def _object(arguments: str) -> str:
    """Servers parse the arguments of past calls, and refuse a history with broken ones."""
    try:
        parsed = json.loads(arguments, strict=False)
    except (ValueError, RecursionError):
        return "{}"
    if not isinstance(parsed, dict):
        return "{}"
    # A call with real line breaks in its strings is run, so the model must see what it passed.
    return arguments if arguments.isprintable() else json.dumps(parsed, ensure_ascii=False)
