"""One async function as two methods, `x` and `a_x`, either of which a subclass may override."""

import inspect
from collections.abc import Callable, Coroutine, Mapping
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from sandloop_executor.bridge import block_on, call_back

P = ParamSpec("P")
T = TypeVar("T")

Core = Callable[..., Coroutine[Any, Any, Any]]

_CORES: dict[object, Core] = {}
"""The logic behind each of Sandloop's own methods, by either form. An override is not here."""

is_blocking: ContextVar[bool] = ContextVar("is_blocking", default=False)
"""Whether the work in hand was asked for through a blocking form."""


def blocking(core: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The blocking form of `core`."""

    async def marked(*arguments: P.args, **named: P.kwargs) -> T:
        is_blocking.set(True)
        return await core(*arguments, **named)

    @wraps(core)
    def form(*arguments: P.args, **named: P.kwargs) -> T:
        return block_on(marked(*arguments, **named))

    _CORES[form] = _CORES[core] = core
    return form


def core_of(function: object) -> Core | None:
    """The logic behind a function, if it is a form of Sandloop's own."""
    return _CORES.get(function) if inspect.isfunction(function) else None


def override_of(owner: object, name: str) -> Callable[..., Any] | None:
    """What a subclass, a patch or a foreign agent has for `name` or its `a_` form.

    Where it has both, the one that matches the way in which the work was asked for is taken.
    """
    for form in (name, f"a_{name}") if is_blocking.get() else (f"a_{name}", name):
        method: Callable[..., Any] | None = getattr(owner, form, None)
        if method is not None and getattr(method, "__func__", None) not in _CORES:
            return method
    return None


async def invoke(owner: object, name: str, /, *arguments: object, **named: object) -> Any:
    """Call a method that has two forms. Only an override costs a trip to another thread."""
    if override := override_of(owner, name):
        return await call_back(partial(override, *arguments, **named))
    return await getattr(owner, f"a_{name}")(*arguments, **named)


def takes_by_name(function: Callable[..., Any], leading: int, names: tuple[str, ...]) -> bool:
    """AutoGen passes some callbacks their arguments by name. One with other names gets an order."""
    try:
        inspect.signature(function).bind(*[None] * leading, **dict.fromkeys(names))
    except (TypeError, ValueError):
        return False
    return True


async def call_with(
    function: Callable[..., Any], by_name: bool, leading: tuple[Any, ...], rest: Mapping[str, Any]
) -> Any:
    if by_name:
        return await call_back(partial(function, *leading, **rest))
    return await call_back(function, *leading, *rest.values())
