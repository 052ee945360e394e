"""What a caller asks of a model, before it is put in the words of one server."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel

from sandloop_executor.errors import ConfigurationError

from ..prompting import Prompts
from .history import for_the_wire, safe_name
from .messages import AnyMessage
from .protocol import ChatMessage, JsonOutput, ToolSchema

prompt = Prompts(__file__, "prompts")

_ABOUT_TOOLS = ("tool_choice", "parallel_tool_calls")


class Tool(Protocol):
    @property
    def schema(self) -> ToolSchema: ...


class Question(NamedTuple):
    messages: list[ChatMessage]
    parameters: Mapping[str, Any]
    """What the user configured. A server that refuses one of them fails the request."""
    temperature: float | None = None
    tools: tuple[Mapping[str, Any], ...] = ()
    """The `function` part of each schema."""
    json_format: Mapping[str, Any] | None = None
    """A `response_format`, to be asked for in words where the server has no such thing."""
    is_users_format: bool = False
    """That is as the user wrote it, rather than made here from a schema."""

    @classmethod
    def of(
        cls,
        messages: Iterable[AnyMessage],
        parameters: Mapping[str, Any],
        temperature: float | None,
        tools: Iterable[ToolSchema | Tool],
        json_output: JsonOutput,
    ) -> "Question":
        parameters = dict(parameters)
        configured = parameters.pop("response_format", None)
        wanted = configured if json_output is None else json_output
        form = _json_format(wanted)
        question = cls(for_the_wire(messages), parameters, temperature, (), form, form is wanted)
        if functions := tuple(map(function_of, tools)):
            return question._replace(tools=functions)
        return question.without_tools()

    def without_tools(self) -> "Question":
        """Servers refuse the parameters about tools in a request that has none."""
        kept = {name: it for name, it in self.parameters.items() if name not in _ABOUT_TOOLS}
        return self._replace(tools=(), parameters=kept)


def function_of(tool: ToolSchema | Tool) -> Mapping[str, Any]:
    schema = tool if isinstance(tool, Mapping) else getattr(tool, "schema", {})
    function: Mapping[str, Any] = schema.get("function", schema)
    if "name" not in function:
        raise ConfigurationError(
            "A tool must be a FunctionTool, or a schema such as "
            '{"type": "function", "function": {"name": ..., "parameters": ...}}.'
        )
    return function


def _json_format(wanted: JsonOutput) -> Mapping[str, Any] | None:
    if isinstance(wanted, type) and issubclass(wanted, BaseModel):
        wanted = wanted.model_json_schema()
    if not isinstance(wanted, Mapping):
        return {"type": "json_object"} if wanted else None
    if wanted.get("type") in ("text", "json_object", "json_schema"):
        return None if wanted["type"] == "text" else wanted
    name = safe_name(re.sub(r"\W", "_", wanted.get("title", "reply")))
    try:
        described = {"name": name, "schema": _closed(wanted), "strict": True}
    except _CannotBeStrict:
        described = {"name": name, "schema": wanted}
    return {"type": "json_schema", "json_schema": described}


class _CannotBeStrict(Exception):
    pass


def _closed(schema: Mapping[str, Any]) -> dict[str, Any]:
    """OpenAI holds a model to a schema only if each object has all of its keys and no others."""
    closed = {key: value for key, value in schema.items() if key != "default"}
    is_open = schema.get("additionalProperties") or "properties" not in schema
    is_typed = schema.keys() & {"type", "anyOf", "$ref", "enum", "const"}
    if not is_typed or (schema.get("type") == "object" and is_open):
        raise _CannotBeStrict
    if "$ref" in schema:
        closed = {key: schema[key] for key in ("$ref", "$defs") if key in schema}
    for key in closed.keys() & {"properties", "$defs"}:
        closed[key] = {name: _closed(inner) for name, inner in schema[key].items()}
    if "anyOf" in closed:
        closed["anyOf"] = [_closed(inner) for inner in schema["anyOf"]]
    if isinstance(closed.get("items"), Mapping):
        closed["items"] = _closed(schema["items"])
    if "properties" in closed:
        closed |= {"required": list(schema["properties"]), "additionalProperties": False}
    return closed
