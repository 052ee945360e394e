"""Registering tools. One agent offers a tool to its model; the same or another one runs it."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import unknown

from ...tools import FunctionTool
from ..errors import ArgumentError, RequirementError

if TYPE_CHECKING:
    from ..conversable import ConversableAgent

F = TypeVar("F", bound=Callable[..., Any])
Function = Callable[..., Any]
Signature = str | Mapping[str, Any]
"""A schema; to remove one, its name will do."""

_STYLES = ("tool", "function")


class Registry:
    """What an agent can run."""

    def __init__(self) -> None:
        self.functions: dict[str, Function] = {}
        self._checked: dict[str, FunctionTool] = {}

    def add(self, tool: FunctionTool) -> None:
        self.functions[tool.name], self._checked[tool.name] = tool.func, tool

    def update(self, function_map: Mapping[str, Function | None]) -> None:
        if not isinstance(function_map, Mapping):
            raise ArgumentError("`function_map` must be a dict from names to functions.")
        for name, function in function_map.items():
            if function is None:
                self.functions.pop(name, None)
            else:
                self.functions[name] = FunctionTool(function, name=name).func

    def runnable(self) -> dict[str, FunctionTool | Function]:
        """Those that came through a decorator have their arguments checked and converted."""
        return self.functions | {
            name: tool
            for name, tool in self._checked.items()
            if self.functions.get(name) is tool.func
        }


def register_for_llm(
    agent: "ConversableAgent",
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    api_style: str = "tool",
) -> Callable[[F], F]:
    """A decorator that offers a function to this agent's model, and leaves it as it was."""
    if api_style not in _STYLES:
        raise ConfigurationError(unknown("api_style", api_style, _STYLES))

    def decorator(function: F) -> F:
        tool = _as_tool(function, name, description)
        if not (description or getattr(function, "_description", None)):
            raise ConfigurationError(f"The tool {tool.name} needs a `description` for the model.")
        if api_style == "tool":
            agent.update_tool_signature(tool.schema)
        else:
            agent.update_function_signature(tool.schema["function"])
        return function

    return decorator


def register_for_execution(
    agent: "ConversableAgent", /, name: str | None = None
) -> Callable[[F], F]:
    """A decorator that lets this agent run a function, and leaves it as it was."""
    if not isinstance(name, str | None):
        raise ArgumentError("Write `@agent.register_for_execution()`, with the parentheses.")

    def decorator(function: F) -> F:
        agent._tool_registry.add(_as_tool(function, name, None))
        return function

    return decorator


def register_function(
    f: Function,
    *,
    caller: "ConversableAgent",
    executor: "ConversableAgent",
    name: str | None = None,
    description: str,
) -> None:
    """Offer `f` to the model of `caller`, and let `executor` run it."""
    caller.register_for_llm(name=name, description=description)(f)
    executor.register_for_execution(name=name)(f)


def update_tool_signature(
    agent: "ConversableAgent", /, tool_sig: Signature, is_remove: bool | None = False
) -> None:
    """Add a schema to `llm_config["tools"]`, in place of any of that name, or remove one."""
    _update(agent, "tools", tool_sig, bool(is_remove))


def update_function_signature(
    agent: "ConversableAgent", /, func_sig: Signature, is_remove: bool | None = False
) -> None:
    """The same for the legacy `llm_config["functions"]`."""
    _update(agent, "functions", func_sig, bool(is_remove))


def offered(llm_config: Mapping[str, Any] | bool) -> list[Mapping[str, Any]]:
    if not isinstance(llm_config, Mapping):
        return []
    return [*(llm_config.get("tools") or ()), *(llm_config.get("functions") or ())]


def _update(agent: "ConversableAgent", key: str, signature: Signature, is_remove: bool) -> None:
    if not isinstance(config := agent.llm_config, dict):
        raise RequirementError(
            f"{agent.name} has no llm_config, so a tool cannot be offered this way. Give it one, "
            "or pass `tools` beside its `model_client`."
        )
    name = signature if is_remove and isinstance(signature, str) else _name_of(signature)
    before = config.get(key) or []
    schemas = [schema for schema in before if _name_of(schema) != name]
    if is_remove and len(schemas) == len(before):
        raise RequirementError(f"{agent.name} offers no tool named {name!r}.")
    if not is_remove and len(schemas) < len(before):
        warnings.warn(f"The tool {name!r} of {agent.name} is being replaced.", stacklevel=4)
    config[key] = schemas if is_remove else [*schemas, signature]
    if not config[key]:
        del config[key]


def _name_of(schema: Any) -> str:
    try:
        return str(schema.get("function", schema)["name"])
    except (AttributeError, KeyError, TypeError):
        raise ArgumentError("A tool's schema must be a dict that gives its `name`.") from None


def _as_tool(function: Any, name: str | None, description: str | None) -> FunctionTool:
    """What one decorator is told stays on the function, for the next."""
    tool = FunctionTool(
        function,
        description or getattr(function, "_description", None),
        name or getattr(function, "_name", None),
    )
    with suppress(AttributeError):  # A bound method takes no attributes.
        function._name = tool.name
        if description:
            function._description = description
    return tool
