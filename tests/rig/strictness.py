"""What real servers refuse, as scripts for `ModelServer`."""

import json
import re
from itertools import pairwise

from tests.rig.model_server import Response

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_KEYS = {"role", "content", "name", "tool_calls", "tool_call_id"}


def objection(messages):
    """The first thing in a history that OpenAI or Ollama would refuse, if there is one."""
    awaited, seen = [], set()
    for message in messages:
        if message.keys() - _KEYS or not _NAME.fullmatch(message.get("name", "none")):
            return "an unknown key or an invalid name"
        if message["content"] is None and not message.get("tool_calls"):
            return "no content"
        if message["role"] == "tool":
            if message["tool_call_id"] not in awaited:
                return "a result without its call"
            awaited.remove(message["tool_call_id"])
        elif awaited or message.get("tool_calls") == []:
            return "a call without its result, or an empty list of calls"
        for call in message.get("tool_calls", ()):
            if call["id"] in seen or not 0 < len(call["id"]) <= 40:
                return "an invalid id"
            if not _NAME.fullmatch(call["function"]["name"]) or not _is_object(call["function"]):
                return "an invalid call"
            seen.add(call["id"])
            awaited.append(call["id"])
    return "a call without its result" if awaited else None


def alternates(messages, system=True):
    """Whether user and assistant take turns, as Mistral's template counts them."""
    turns = messages[1:] if system and messages[0]["role"] == "system" else messages
    roles = [it["role"] for it in turns]
    follows = {"user": {"assistant"}, "assistant": {"user", "tool"}, "tool": {"tool", "assistant"}}
    return (
        roles[:1] == ["user"]
        and roles[-1] != "assistant"
        and all(after in follows.get(before, ()) for before, after in pairwise(roles))
    )


def strict(answer):
    def script(request):
        fault = objection(request["messages"])
        return Response.error(400, f"Invalid history: {fault}.") if fault else answer

    return script


def alternating(answer, system=True):
    def script(request):
        if alternates(request["messages"], system):
            return strict(answer)(request)
        return Response.error(400, "Conversation roles must alternate user/assistant/user/...")

    return script


def without_tools(*answers):
    """As Ollama serves a model whose template has no tools."""
    left = list(answers)

    def script(request):
        if "tools" in request:
            return Response.error(400, "registry.ollama.ai/library/m:latest does not support tools")
        return left.pop(0)

    return script


def _is_object(function):
    try:
        return isinstance(json.loads(function["arguments"]), dict)
    except ValueError:
        return False
