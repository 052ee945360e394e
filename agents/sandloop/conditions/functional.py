"""`FunctionalTermination`."""

import inspect
from collections.abc import Awaitable, Callable, Sequence

from sandloop_executor.errors import ConfigurationError

from ..events import BaseMessage
from .base import TerminationCondition


class FunctionalTermination(TerminationCondition):
    """Fires when `func`, plain or async, returns exactly True for the new messages."""

    def __init__(self, func: Callable[[Sequence[BaseMessage]], bool | Awaitable[bool]]) -> None:
        if not callable(func):
            raise ConfigurationError(f"`func` must be a function, not {func!r}.")
        self._func = func

    async def check(self, messages: Sequence[BaseMessage]) -> str | None:
        answer = self._func(messages)
        is_met = await answer if inspect.isawaitable(answer) else answer
        return "Functional termination condition met" if is_met is True else None
