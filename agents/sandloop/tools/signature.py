"""A function's parameters, as a JSON schema for a model and as checks on what the model sends."""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin, get_type_hints

import pydantic
from pydantic_core import PydanticSerializationError, to_jsonable_python

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import unknown

from ..cancellation import CancellationToken

if TYPE_CHECKING:
    from pydantic import TypeAdapter
    from pydantic.fields import FieldInfo

_EMPTY = inspect.Parameter.empty
_MOST_PROBLEMS = 5


class ToolError(ConfigurationError, TypeError):
    """A function cannot be offered to a model as it is written."""


class BadArguments(Exception):
    """A model's arguments do not fit the function. The message is for the model."""


@dataclass(frozen=True, slots=True)
class _Parameter:
    adapter: "TypeAdapter[Any]"
    default: Any
    """`_EMPTY` if the parameter is required."""
    description: str | None = None
    fault: str | None = None
    """Why a model cannot be told of it. Its value is then passed on unchecked."""
    field: "FieldInfo | None" = None

    def new_default(self) -> Any:
        """A field's factory is called for each call, so that two never share what it makes."""
        return self.field.get_default(call_default_factory=True) if self.field else self.default


class Signature:
    """What a function takes. A `cancellation_token` parameter is the caller's, not the model's."""

    def __init__(self, func: Callable[..., Any], name: str) -> None:
        self._name = name
        try:
            declared = inspect.signature(func).parameters.values()
        except ValueError:
            raise ToolError(f"{name} has no signature. Wrap it in a typed function.") from None
        # What a partial has fixed may be a secret, and is not the model's to see or to change.
        fixed = func.keywords if isinstance(func, partial) else {}
        self._takes_any = any(it.kind is it.VAR_KEYWORD for it in declared)
        self._positional = [it.name for it in declared if it.kind is it.POSITIONAL_ONLY]
        self._takes_token = any(it.name == "cancellation_token" for it in declared)
        self._hidden = {*fixed, "cancellation_token"}
        self._parameters = {
            it.name: _parameter(it, func)
            for it in declared
            if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD) and it.name not in self._hidden
        }

    def schema(self) -> dict[str, Any]:
        """Raises ToolError, naming a parameter that cannot be described."""
        properties, definitions = {}, {}
        for name, parameter in self._parameters.items():
            if parameter.fault:
                raise ToolError(f"The parameter `{name}` of {self._name} {parameter.fault}.")
            properties[name] = _property(name, parameter)
            # References are resolved from the root, so that is where their targets belong.
            definitions.update(properties[name].pop("$defs", {}))
        required = [name for name, it in self._parameters.items() if it.default is _EMPTY]
        schema = {"type": "object", "properties": properties, "required": required}
        return schema | ({"$defs": definitions} if definitions else {})

    def bind(
        self, arguments: Mapping[str, Any], token: CancellationToken | None
    ) -> tuple[list[Any], dict[str, Any]]:
        """The arguments as the declared types, ready for the call. Raises BadArguments."""
        values: dict[str, Any] = {}
        problems = []
        for name, value in arguments.items():
            if name in self._parameters:
                continue
            if self._takes_any and name not in self._hidden:
                values[name] = value
            elif self._parameters:
                problems.append(unknown("parameter", name[:64], self._parameters))
            else:
                problems.append(f"There is no parameter {name[:64]!r}.")
        for name, parameter in self._parameters.items():
            try:
                values[name] = _value(name, parameter, arguments)
            except BadArguments as problem:
                problems.append(str(problem))
        if problems:
            raise BadArguments(" ".join(problems[:_MOST_PROBLEMS]))
        if self._takes_token:
            values["cancellation_token"] = token or CancellationToken()
        return [values.pop(name) for name in self._positional], values


def _parameter(declared: inspect.Parameter, func: Callable[..., Any]) -> _Parameter:
    from pydantic import TypeAdapter
    from pydantic.fields import FieldInfo

    default = declared.default
    field = default if isinstance(default, FieldInfo) else None
    if field:
        default = _EMPTY if field.is_required() else field.get_default(call_default_factory=True)
    unchecked = partial(_Parameter, TypeAdapter(Any), default, field=field)
    if declared.annotation is _EMPTY:
        fault = "has no type. Annotate it, as in `city: str`"
        return unchecked(fault=fault if default is _EMPTY else None)
    try:
        hint = _resolved(declared.annotation, func)
        notes = [*get_args(hint)[1:], field] if get_origin(hint) is Annotated else [field]
        adapter = TypeAdapter(
            Annotated[hint, *field.metadata] if field and field.metadata else hint
        )
        adapter.json_schema()
    except (NameError, AttributeError, SyntaxError) as error:
        return unchecked(fault=f"has an unknown type ({error}). Define it at the top of its module")
    except (TypeError, pydantic.PydanticUserError):
        return unchecked(fault="has a type with no JSON form. Use a plain type or a pydantic model")
    texts = (it.description if isinstance(it, FieldInfo) else it for it in notes)
    description = next((it for it in texts if isinstance(it, str)), None)
    return _Parameter(adapter, default, description, field=field)


def _resolved(annotation: Any, func: Callable[..., Any]) -> Any:
    """One at a time, since the others may name what is imported only for type checkers."""
    while isinstance(func := inspect.unwrap(func), partial):
        func = func.func
    names = getattr(func, "__globals__", None) or vars(sys.modules[func.__module__])
    enclosing: Mapping[str, Any] = {}
    with suppress(TypeError, ValueError):
        enclosing = inspect.getclosurevars(func).nonlocals
    holder = SimpleNamespace(__annotations__={"it": annotation})
    return get_type_hints(holder, names, enclosing, include_extras=True)["it"]


def _property(name: str, parameter: _Parameter) -> dict[str, Any]:
    schema = parameter.adapter.json_schema()
    if parameter.default is not _EMPTY:
        with suppress(PydanticSerializationError):
            schema["default"] = to_jsonable_python(parameter.default, inf_nan_mode="null")
    schema["description"] = parameter.description or name
    return schema


def _value(name: str, parameter: _Parameter, arguments: Mapping[str, Any]) -> Any:
    has_default = parameter.default is not _EMPTY
    if name not in arguments:
        if has_default:
            return parameter.new_default()
        raise BadArguments(f"`{name}` is missing.")
    value = arguments[name]
    try:
        return parameter.adapter.validate_python(value)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
    # Models send null for what they mean to leave out, and quote or unquote values at will.
    if value is None and has_default:
        return parameter.new_default()
    with suppress(pydantic.ValidationError):
        if isinstance(value, str):
            return parameter.adapter.validate_json(value)
        if type(value) in (int, float):
            return parameter.adapter.validate_python(str(value))
    raise BadArguments(f"`{'.'.join(map(str, (name, *first['loc'])))}`: {first['msg']}.")
