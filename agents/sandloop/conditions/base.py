"""`TerminationCondition`: what every condition is."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, get_type_hints

from sandloop_executor.errors import ConfigurationError, SandloopError

from ..events import BaseChatMessage, BaseMessage, Emit, StopMessage, log_event
from ..models import Usage
from ..state import Saved, State, Stateful, stamped

_LIMIT = {"cause": "limit"}


class TerminatedException(SandloopError, RuntimeError):
    """A condition that has fired was asked again before its `reset`."""


@dataclass(frozen=True, slots=True)
class Scene:
    """What a condition may know of the run that it watches, and do in it."""

    is_opening: Callable[[], bool] = lambda: False
    """Whether nobody has had a turn yet, so that the messages are the task."""
    has_code_to_run: Callable[[], bool] = lambda: False
    emit: Emit = log_event
    tell: Callable[[BaseChatMessage], None] = lambda _: None
    """Says something to the team, unless the run now ends."""


class TerminationCondition(Stateful):
    """Is awaited with each turn's messages and events, and gives a `StopMessage` to end the run.

    A new condition defines `check`. The attributes that it lists in `memory`, each annotated and
    given a default on the class, are saved, loaded and reset for it.
    """

    memory: ClassVar[Sequence[str]] = ()
    scene = Scene()
    _terminated = False

    @property
    def terminated(self) -> bool:
        return self._terminated

    @property
    def is_limit(self) -> bool:
        """Whether it fires whatever the team may say."""
        return False

    @property
    def is_bound(self) -> bool:
        """Whether it is sure to fire in the end, with nobody watching."""
        return self.is_limit

    @property
    def judges_work(self) -> bool:
        """Whether it speaks of the code and files as they are now, which later work may undo."""
        return False

    async def check(self, messages: Sequence[BaseMessage]) -> str | None:
        """The reason to stop, if these new messages give one."""
        raise NotImplementedError(f"{type(self).__name__} must define `check` or `__call__`.")

    async def __call__(self, messages: Sequence[BaseMessage]) -> StopMessage | None:
        self._refuse_if_fired()
        if (reason := await self.check(messages)) is None:
            return None
        self._terminated = True
        return stop(type(self).__name__, reason, self.is_limit)

    async def reset(self) -> None:
        self._terminated, self.scene = False, TerminationCondition.scene
        for name in self.memory:
            setattr(self, name, getattr(type(self), name))

    async def lapse(self) -> None:
        """What it fired on has been overtaken, in the same run, so it must fire again."""
        scene = self.scene
        await self.reset()
        await self.begin(scene)

    async def begin(self, scene: Scene) -> None:
        """A team's run begins, or carries on after it was cut short."""
        self.scene = scene

    def spend(self, usage: Usage) -> None:
        """The team has spent this on no message, as in choosing a speaker."""

    def seconds_left(self) -> float | None:
        """How soon it will fire with no further message, if it will."""
        return None

    def state(self) -> State:
        remembered = {name: getattr(self, name) for name in self.memory}
        return stamped(f"{type(self).__name__}State", terminated=self.terminated, **remembered)

    async def load_state(self, state: Mapping[str, Any]) -> None:
        saved = Saved(state, f"{type(self).__name__}State")
        shapes = get_type_hints(type(self), include_extras=True) if self.memory else {}
        remembered = {name: saved.get(name, shapes[name]) for name in self.memory}
        vars(self).update(remembered, _terminated=saved.get("terminated", bool))

    def __and__(self, other: "TerminationCondition") -> "TerminationCondition":
        from .combined import AndTerminationCondition

        return AndTerminationCondition(self, other)

    def __or__(self, other: "TerminationCondition") -> "TerminationCondition":
        from .combined import OrTerminationCondition

        return OrTerminationCondition(self, other)

    def _refuse_if_fired(self) -> None:
        if self.terminated:
            raise TerminatedException(
                f"This {type(self).__name__} has fired already. Await its `reset()` first."
            )


def stop(source: str, reason: str, is_limit: bool = False) -> StopMessage:
    return StopMessage(source=source, content=reason, metadata=_LIMIT if is_limit else {})


def is_by_limit(message: StopMessage) -> bool:
    """Whether a run was stopped for what it took, and not for what it achieved."""
    return message.metadata == _LIMIT


def names(option: str, given: Iterable[str]) -> frozenset[str]:
    if not (listed := frozenset([given] if isinstance(given, str) else given)):
        raise ConfigurationError(f"`{option}` is empty, so nothing would match. Name an agent.")
    return listed
