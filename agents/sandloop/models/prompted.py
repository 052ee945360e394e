"""Tool calls for a model that has none: tools go in the prompt, and calls are read from text."""

import json
import re
import textwrap
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import groupby, takewhile
from typing import Any

from . import lenient_json, templates
from .protocol import ChatMessage, CreateResult, FunctionCall, StopReply, text_of
from .question import Question, prompt
from .reply import OnText, told, with_id

Ask = Callable[[Question, OnText | None], Awaitable[CreateResult]]
Tools = Sequence[Mapping[str, Any]]

_OPEN, _CLOSE = "<tool_call>", "</tool_call>"
_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
_ARGUMENT_KEYS = ("arguments", "args", "parameters", "params", "input", "action_input")
_CODE = re.compile(
    r"^[ \t]*```(?:python|py|bash|sh|js|javascript)\b.*?(?:```|\Z)", re.M | re.S | re.I
)
_WRAPPING = re.compile(r"</?tool_call>|```\w*|`")
_BEFORE_A_CALL = re.compile(r"\A(?:\s|<tool_call>|```\w*+(?!\()|`)++")
_BEGUN = re.compile(r'<tool_call>[\s\[]*\{\s*"name":\s*"([\w-]+)"')
_MOST_CALLS = 16


async def answer(question: Question, on_text: OnText | None, ask: Ask) -> CreateResult:
    """The reply, as if the model had tools. Its text is passed on whole, once it is known as such.

    A call that is required, or that came out unreadable, is asked for under a JSON schema. A model
    that makes the same call a third time in a row is asked again with no tools, and so is one
    that has no call to make and must answer in JSON.
    """
    choice = question.parameters.get("tool_choice", "auto")
    tools = _chosen(question.tools, choice)
    unaided = question.without_tools()._replace(messages=as_text(question.messages))
    if not tools:
        return await ask(unaided, on_text)
    offer = prompt("tools").format(tools="\n".join(map(_described, tools)))
    messages = templates.with_instruction(unaided.messages, offer)
    if question.messages[-1]["role"] == "tool":
        messages[-1] = _with_reminder(messages[-1], question.messages)
    plain = unaided._replace(messages=messages)

    async def call_to(meant: Tools) -> CreateResult:
        forced = plain._replace(json_format=_format_of_a_call(meant), is_users_format=False)
        return _read(await ask(forced, None), meant)

    if choice == "auto":
        result = _read(await ask(plain._replace(json_format=None), _until_called()), tools)
        if meant := _meant_by_a_failed_call(result, tools):
            result = _instead_of(result, await call_to(meant))
        elif _goes_in_circles(result.tool_calls, question.messages) or (
            question.json_format and not result.tool_calls
        ):
            return _instead_of(result, await ask(unaided, on_text))
    else:
        result = await call_to(tools)
    return told(result, on_text)


def as_text(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    """Past calls as the model is asked to write them, and their results as turns of the user."""
    names: dict[str, str] = {}
    turns: list[ChatMessage] = []
    for is_result, group in groupby(messages, key=lambda it: it["role"] == "tool"):
        if is_result:
            lines = [f"Result of {names[it['tool_call_id']]}: {text_of(it)}" for it in group]
            results = "\n".join(f"<tool_response>{line}</tool_response>" for line in lines)
            turns.append({"role": "user", "content": results})
            continue
        for message in group:
            calls = [FunctionCall.from_tool_call(it) for it in message.get("tool_calls", ())]
            names |= {call.id: call.name for call in calls}
            written = "\n".join(filter(None, [text_of(message), *map(_written, calls)]))
            turns.append({"role": "assistant", "content": written} if calls else message)
    return turns


def find_calls(text: str, tools: Tools, finished: bool = True) -> tuple[str, list[FunctionCall]]:
    """What the model said before its calls, and the calls. What follows them is a guess."""
    names = {tool["name"] for tool in tools}
    called = lenient_json.python_call(_unwrapped(text)) if finished else None
    if called and called[0] in names:
        return "", [FunctionCall.of(called[0], **called[1])]
    prose = _CODE.sub(lambda code: " " * len(code[0]), text)
    calls: list[FunctionCall] = []
    start = end = len(text)
    for found in lenient_json.find_json(prose, finished=finished):
        if calls and _WRAPPING.sub("", prose[end : found.start]).strip(" \t\r\n,;"):
            break
        is_tagged = prose[max(found.start - 40, 0) : found.start].rstrip().endswith(_OPEN)
        # The code that was hidden may be inside an argument.
        whole = next(lenient_json.find_json(text[found.start : found.end]), None)
        if whole and (more := list(_calls_in(whole.value, names, is_tagged))):
            calls += more
            start, end = min(start, found.start), found.end
    if not calls and not finished and (begun := _BEGUN.search(prose)):
        return text[: begun.start()].strip(), [FunctionCall("", begun[1], "{")]
    if not calls:
        return text, []
    said = text[:start].rstrip().removesuffix("```json").removesuffix("```").partition(_OPEN)[0]
    # A call to a second tool is mostly the next step, with the first one's result made up.
    alike = dict.fromkeys(call for call in calls if call.name == calls[0].name)
    return said.strip(), list(alike)[:_MOST_CALLS]


def _unwrapped(text: str) -> str:
    """Without the tags and fences around it. Those inside may be part of an argument."""
    inner = _BEFORE_A_CALL.sub("", text)
    return inner.rstrip(" \t\r\n`").removesuffix(_CLOSE).rstrip(" \t\r\n`")


def _calls_in(value: Any, names: set[str], is_tagged: bool) -> Iterator[FunctionCall]:
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict):
            continue
        if len(item) == 1 and (key := next(iter(item))) in names and isinstance(item[key], dict):
            item = {"name": key, "arguments": item[key]}
        if inner := item.get("tool_calls") or item.get("tool_call") or item.get("function"):
            yield from _calls_in(inner, names, is_tagged)
        named = next((key for key in _NAME_KEYS if isinstance(item.get(key), str)), None)
        given = next((key for key in _ARGUMENT_KEYS if key in item), None)
        # Data may have a name too. An unknown one is a call only where it is marked as one.
        if named and "description" not in item and (item[named] in names or is_tagged):
            beside = {key: it for key, it in item.items() if key != named}
            function = {
                "name": item[named],
                "arguments": (item[given] if given else beside) or "{}",
            }
            yield FunctionCall.from_tool_call({"function": function})


def _read(result: CreateResult, tools: Tools) -> CreateResult:
    said, calls = find_calls(result.content, tools, finished=result.finish_reason != "length")
    if not calls:
        return result
    found = {
        "content": said,
        "tool_calls": list(map(with_id, calls)),
        "finish_reason": "tool_calls",
    }
    return result.model_copy(update=found)


def _meant_by_a_failed_call(result: CreateResult, tools: Tools) -> Tools:
    """Only the tools that it names, or nearly: a schema would force the model to call any other."""
    if result.tool_calls:
        written = result.tool_calls[0].name
        if any(tool["name"] == written for tool in tools):
            return []
    else:
        written = result.content.partition(_OPEN)[2] if result.finish_reason != "length" else ""
    words = set(re.findall(r"[\w-]+", written[:2000].lower()))
    return [tool for tool in tools if get_close_matches(tool["name"].lower(), words, cutoff=0.7)]


def _goes_in_circles(calls: Sequence[FunctionCall], messages: Sequence[ChatMessage]) -> bool:
    def gist(call: FunctionCall) -> tuple[str, str]:
        return call.name, call.arguments

    recent = takewhile(lambda it: it["role"] == "tool" or "tool_calls" in it, reversed(messages))
    made = [gist(FunctionCall.from_tool_call(c)) for it in recent for c in it.get("tool_calls", ())]
    return bool(calls) and all(made.count(gist(call)) >= 2 for call in calls)


def _instead_of(discarded: CreateResult, result: CreateResult) -> CreateResult:
    return result.model_copy(update={"usage": discarded.usage + result.usage})


def _with_reminder(results: ChatMessage, messages: Sequence[ChatMessage]) -> ChatMessage:
    """Given only a result, a small model takes it for the next thing to look up."""
    asked = next((text_of(it) for it in reversed(messages) if it["role"] == "user"), "")
    question = textwrap.shorten(asked[:2000], 400, placeholder=" ...")
    reminder = prompt("after_results").format(question=question)
    return {"role": "user", "content": f"{text_of(results)}\n{reminder}"}


def _until_called() -> OnText:
    """A listener that ends the reply where the model goes on from a call to make up its result."""
    tail = ""

    def listen(piece: str) -> None:
        nonlocal tail
        tail = (tail + piece)[-200 - len(piece) :]
        _, closed, after = tail.rpartition(_CLOSE)
        after = after.lstrip()
        if closed and not (_OPEN.startswith(after) or after.startswith(_OPEN)):
            raise StopReply

    return listen


def _chosen(tools: Tools, choice: Any) -> Tools:
    if isinstance(choice, Mapping):
        return [tool for tool in tools if tool["name"] == choice["function"]["name"]]
    return () if choice == "none" else tools


def _described(tool: Mapping[str, Any]) -> str:
    """Without what tells the model nothing, since a small one reads slowly and is easily lost."""
    schema = tool.get("parameters") or {}
    parameters = {
        name: {key: it for key, it in about.items() if key != "title" and it != name}
        for name, about in schema.get("properties", {}).items()
    }
    described = {"name": tool["name"], "description": tool.get("description", "")}
    described["parameters"] = parameters
    if "$defs" in schema:
        described["$defs"] = schema["$defs"]
    return json.dumps(described, ensure_ascii=False)


def _written(call: FunctionCall) -> str:
    return f'{_OPEN}{{"name": "{call.name}", "arguments": {call.arguments}}}{_CLOSE}'


def _format_of_a_call(tools: Tools) -> dict[str, Any]:
    shapes = []
    definitions: dict[str, Any] = {}
    for tool in tools:
        arguments = dict(tool.get("parameters") or {"type": "object"})
        definitions |= arguments.pop("$defs", {})
        properties = {"name": {"enum": [tool["name"]]}, "arguments": arguments}
        shapes.append({"type": "object", "properties": properties, "required": list(properties)})
    schema = {"anyOf": shapes} | ({"$defs": definitions} if definitions else {})
    return {"type": "json_schema", "json_schema": {"name": "tool_call", "schema": schema}}
