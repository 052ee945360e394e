"""The events that frame a run, and reading a run back from its events."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ValidationError

from ..events import (
    BaseMessage,
    CodeOutputEvent,
    Event,
    ExecutionReport,
    ModelClientStreamingChunkEvent,
    ModelReply,
    ProgressEvent,
    TurnStartedEvent,
)
from ..models import Usage
from ..store import RunStore

Status = Literal["verified", "finished", "failed"]
E = TypeVar("E", bound=Event)


class RunCreatedEvent(Event, frozen=True):
    id: str
    kind: str
    options: dict[str, Any]
    """Those that hold no secret, as `solve` takes them."""
    withheld: list[str]
    """The options that may hold one, and so must be given again."""


class OptionsChangedEvent(Event, frozen=True):
    """The run was taken up with other options. These are all that it now has."""

    options: dict[str, Any]
    withheld: list[str]


class RunStartedEvent(Event, frozen=True):
    """The sandbox and the model are up. It comes again each time that a run is taken up."""

    id: str
    work_dir: Path
    backend: str
    model: str
    team: str | None = None
    """Its name, if the run has one."""


class QuestionEvent(Event, frozen=True):
    """The task, or a follow-up, and what would show that it is done."""

    text: str
    expect: list[str] = []  # noqa: RUF012
    check: list[str] = []  # noqa: RUF012

    @property
    def has_checks(self) -> bool:
        return bool(self.expect or self.check)


class PermissionEvent(Event, frozen=True):
    """The user has widened the sandbox to this."""

    allow: list[str]
    install: bool


class RunEndedEvent(Event, frozen=True):
    """The verdict on the latest question."""

    status: Status
    reason: str
    answer: str = ""


class Change(BaseModel, frozen=True, defer_build=True):
    """The value at `path` was set `to` this, or the list there has messages to `add`."""

    path: tuple[str, ...]
    to: Any = None
    add: list[int | dict[str, Any]] | None = None
    """A number stands for that event of the run, counted from 0."""


class CheckpointEvent(Event, frozen=True):
    """How a team's saved state differs from that at the last checkpoint. It is only stored."""

    changes: list[Change]


def is_kept(event: Event) -> bool:
    fleeting = (CodeOutputEvent, ModelClientStreamingChunkEvent, ProgressEvent, TurnStartedEvent)
    return not isinstance(event, fleeting)


class History:
    """A run's events, less those that only show progress."""

    def __init__(self, events: Sequence[Event] = ()) -> None:
        self.events = list(events)

    @classmethod
    def load(cls, store: RunStore, run: str) -> Self:
        with store.explained(KeyError, TypeError, ValidationError):
            return cls([Event.load(dumped) for dumped in store.events(run)])

    def add(self, event: Event) -> None:
        if is_kept(event):
            self.events.append(event)

    def all(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def last(self, kind: type[E]) -> E | None:
        return next((it for it in reversed(self.events) if isinstance(it, kind)), None)

    def since_last(self, kind: type[Event]) -> "History":
        """What came after the last event of this kind; everything, if there is none."""
        backwards = reversed(range(len(self.events)))
        mark = next((n for n in backwards if isinstance(self.events[n], kind)), -1)
        return History(self.events[mark + 1 :])

    def spent(self) -> list[Usage]:
        """What each reply of a model took."""
        return [
            it.models_usage or Usage(cost=0)
            for it in self.all(BaseMessage)
            if it.models_usage or isinstance(it, ModelReply)
        ]

    @property
    def created(self) -> RunCreatedEvent:
        return self.all(RunCreatedEvent)[0]

    @property
    def question(self) -> QuestionEvent:
        return self.all(QuestionEvent)[-1]

    def failure_being_retried(self) -> ExecutionReport | None:
        """If the latest question repeats one that ended in failed code, the report on that code."""
        asked = [n for n, event in enumerate(self.events) if isinstance(event, QuestionEvent)]
        if len(asked) < 2 or self.events[asked[-2]] != self.events[asked[-1]]:
            return None
        ran = [it for it in History(self.events[: asked[-1]]).all(ExecutionReport) if it.results]
        return ran[-1] if ran and ran[-1].problem else None

    def options(self) -> dict[str, Any]:
        """The options that the run has come to have."""
        options: dict[str, Any] = {}
        for event in self.events:
            match event:
                case RunCreatedEvent() | OptionsChangedEvent():
                    options = dict(event.options)
                case RunStartedEvent():
                    options |= {"work_dir": event.work_dir, "backend": event.backend}
                case PermissionEvent():
                    options |= {"allow": event.allow, "install": event.install}
        return options

    def withheld(self) -> set[str]:
        return set((self.last(OptionsChangedEvent) or self.created).withheld)
