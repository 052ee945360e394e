"""A model client of the user's own, in the protocol of AutoGen 0.2."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Protocol

from sandloop_executor.bridge import call_back
from sandloop_executor.errors import ConfigurationError

from .messages import AnyMessage
from .protocol import CreateResult, FunctionCall, JsonOutput, ToolSchema, Usage, text_of
from .question import Question
from .reply import OnText, told, with_id

_FIELDS = ("content", "tool_calls", "function_call", "function", "id", "name", "arguments")


class CustomModelClient(Protocol):
    """Built as `cls(entry, **kwargs)`. Its `create` may be plain or async."""

    def create(self, params: dict[str, Any]) -> Any: ...
    def message_retrieval(self, response: Any) -> list[Any]: ...
    def cost(self, response: Any) -> float | None: ...
    def get_usage(self, response: Any) -> Mapping[str, Any] | None: ...


class CustomClient:
    """An entry with `model_client_cls`. Its keys are the class's own business."""

    def __init__(self, entry: Mapping[str, Any]) -> None:
        self.entry = dict(entry)
        named = self.entry["model_client_cls"]
        self.class_name: str = getattr(named, "__name__", named)
        self.model: str = entry.get("model") or self.class_name
        self.inner: CustomModelClient | None = None
        self.built_with = ""
        """The arguments that it was registered with, which may be what picks the model."""

    def register(self, cls: Any, kwargs: Mapping[str, Any]) -> None:
        needed = ("create", "message_retrieval", "cost", "get_usage")
        if missing := [name for name in needed if not hasattr(cls, name)]:
            raise ConfigurationError(f"{self.class_name} lacks {', '.join(missing)}. Define each.")
        self.inner = cls(dict(self.entry), **kwargs)
        self.built_with = repr(kwargs)

    def registered(self) -> CustomModelClient:
        if self.inner is None:
            raise ConfigurationError(
                f"The model client {self.class_name} is not registered. "
                f"Call register_model_client({self.class_name}) on the agent first."
            )
        return self.inner

    async def create(
        self,
        messages: Iterable[AnyMessage],
        *,
        on_text: OnText | None = None,
        temperature: float | None = None,
        tools: Iterable[ToolSchema] = (),
        json_output: JsonOutput = None,
        extra_create_args: Mapping[str, Any] | None = None,
    ) -> CreateResult:
        inner = self.registered()
        asked = Question.of(
            messages, self.entry | dict(extra_create_args or {}), None, tools, json_output
        )
        optional = {
            "temperature": temperature,
            "tools": [{"type": "function", "function": it} for it in asked.tools] or None,
            "response_format": asked.json_format,
        }
        params = {**asked.parameters, "messages": asked.messages}
        params |= {name: it for name, it in optional.items() if it is not None}
        return told(self._result(inner, await call_back(inner.create, params)), on_text)

    def _result(self, inner: CustomModelClient, response: Any) -> CreateResult:
        first = next(iter(inner.message_retrieval(response) or ()), None) or ""
        message = {"content": first} if isinstance(first, str) else _as_dict(first)
        given: Any = message.get("tool_calls") or []
        if not given and message.get("function_call"):
            given = [{"function": message["function_call"]}]
        calls = [FunctionCall.from_tool_call(it) for it in given]
        cost = inner.cost(response)
        with suppress(AttributeError, ValueError):
            response.cost = cost  # Where `get_usage` expects to find it.
        counted = inner.get_usage(response) or {}
        return CreateResult(
            content=text_of(message),
            finish_reason="tool_calls" if calls else "stop",
            usage=Usage(
                prompt_tokens=counted.get("prompt_tokens") or 0,
                completion_tokens=counted.get("completion_tokens") or 0,
                cost=cost,
            ),
            tool_calls=[with_id(call) for call in calls],
            model=counted.get("model") or self.model,
        )


def _as_dict(value: Any) -> Any:
    """Clients answer with dicts, with the SDK's objects, or with namespaces that imitate those."""
    if isinstance(value, list):
        return [_as_dict(it) for it in value]
    if isinstance(value, str | Mapping | None):
        return value
    return {name: _as_dict(getattr(value, name)) for name in _FIELDS if hasattr(value, name)}
