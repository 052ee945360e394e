"""`a | b` and `a & b`."""

from collections.abc import Mapping, Sequence
from typing import Any

from sandloop_executor.errors import ConfigurationError

from ..code_blocks import find_code
from ..events import (
    BaseChatMessage,
    BaseMessage,
    CodeGenerationEvent,
    ExecutionReport,
    StopMessage,
    ToolCallExecutionEvent,
)
from ..models import Usage
from ..state import ForeignStateError, Saved, State, all_or_nothing
from .base import Scene, TerminationCondition, is_by_limit, stop


class _Combination(TerminationCondition):
    """Each part is asked until it fires, and what it then said is remembered."""

    memory = ("stops",)
    stops: Mapping[str, StopMessage] = {}
    """By the number of the part."""

    def __init__(self, *conditions: TerminationCondition) -> None:
        if not conditions or not all(isinstance(it, TerminationCondition) for it in conditions):
            raise ConfigurationError("Only termination conditions can be combined with & and |.")
        self._parts = {str(n): it for n, it in enumerate(dict.fromkeys(conditions))}

    @property
    def judges_work(self) -> bool:
        return any(part.judges_work for part in self._parts.values())

    async def __call__(self, messages: Sequence[BaseMessage]) -> StopMessage | None:
        self._refuse_if_fired()
        for number, part in self._waiting().items():
            if message := await part(messages):
                self.stops = {**self.stops, number: message}
        if not self._is_met():
            return None
        self._terminated, stops = True, self.stops.values()
        sources, reasons = (it.source for it in stops), (it.content for it in stops)
        return stop(", ".join(sources), ", ".join(reasons), all(map(is_by_limit, stops)))

    async def reset(self) -> None:
        await super().reset()
        for part in self._parts.values():
            await part.reset()

    async def lapse(self) -> None:
        """A limit that has been reached stays so."""
        self._terminated = False
        fired, self.stops = self.stops, {n: it for n, it in self.stops.items() if is_by_limit(it)}
        for number, part in self._waiting().items():
            if number in fired or isinstance(part, _Combination):
                await part.lapse()

    async def begin(self, scene: Scene) -> None:
        await super().begin(scene)
        for part in self._parts.values():
            await part.begin(scene)

    def spend(self, usage: Usage) -> None:
        for part in self._parts.values():
            part.spend(usage)

    def state(self) -> State:
        return super().state() | {"conditions": self._parts}

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await all_or_nothing(self, self._load, state)

    async def _load(self, state: Mapping[str, Any]) -> None:
        await super().load_state(state)
        parts = Saved(state, state["type"]).get("conditions", dict[str, State])
        if parts.keys() != self._parts.keys():
            raise ForeignStateError(
                f"The state combines {len(parts)} conditions, and this {type(self).__name__} "
                f"{len(self._parts)}. Build the condition as it was when it was saved."
            )
        for number, part in self._parts.items():
            await part.load_state(parts[number])

    def _waiting(self) -> dict[str, TerminationCondition]:
        return {number: it for number, it in self._parts.items() if number not in self.stops}

    def _is_met(self) -> bool:
        raise NotImplementedError


class OrTerminationCondition(_Combination):
    @property
    def is_limit(self) -> bool:
        return any(part.is_limit for part in self._parts.values())

    @property
    def is_bound(self) -> bool:
        return any(part.is_bound for part in self._parts.values())

    def seconds_left(self) -> float | None:
        times = (part.seconds_left() for part in self._parts.values())
        return min((it for it in times if it is not None), default=None)

    def _is_met(self) -> bool:
        return bool(self.stops)


class AndTerminationCondition(_Combination):
    """If a part judges the work, all must hold for the same work: new work voids an approval."""

    async def __call__(self, messages: Sequence[BaseMessage]) -> StopMessage | None:
        self._refuse_if_fired()
        if self.judges_work and self._is_new_work(messages):
            await self.lapse()
        return await super().__call__(messages)

    @property
    def is_limit(self) -> bool:
        return all(part.is_limit for part in self._parts.values())

    @property
    def is_bound(self) -> bool:
        return all(part.is_bound for part in self._parts.values())

    def seconds_left(self) -> float | None:
        times = [part.seconds_left() for part in self._waiting().values()]
        return None if None in times else max(filter(None, times), default=0)

    def _is_met(self) -> bool:
        return not self._waiting()

    def _is_new_work(self, messages: Sequence[BaseMessage]) -> bool:
        """Code counts from when it is written, since it may be reviewed before it runs."""
        if any(isinstance(it, ToolCallExecutionEvent | CodeGenerationEvent) for it in messages):
            return True
        said = (it.to_runnable_text() for it in messages if isinstance(it, BaseChatMessage))
        has_run = any(isinstance(it, ExecutionReport) and it.results for it in messages)
        return any(map(find_code, said)) and (has_run or self.scene.has_code_to_run())
