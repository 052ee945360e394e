"""What all events share, and their JSON form."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pydantic import BaseModel, Field

from ..models import Usage, UserMessage

RequestUsage = Usage
"""AutoGen's name for a message's `models_usage`."""

Kinds = Iterable["type[Event]"]
_Kind = type["Event"]
_OURS: dict[str, _Kind] = {}
_USERS: dict[str, _Kind] = {}


class Event(BaseModel, frozen=True, defer_build=True):
    source: str
    """The name of the participant that it comes from, or `user`, or `sandloop`."""
    type: str = "Event"
    """The class's name, which tags the event's JSON form."""

    @property
    def is_detail(self) -> bool:
        """Whether it is only for whoever watches: no condition sees it, and no result holds it."""
        return True

    def to_text(self) -> str:
        return str(getattr(self, "content", ""))

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @staticmethod
    def load(dumped: Mapping[str, Any], kinds: Kinds = ()) -> "Event":
        """Of the classes with its name: one of `kinds`, or Sandloop's, or the last to be defined.

        Raises KeyError if there is none, and pydantic's ValidationError if the fields do not fit.
        """
        name = dumped["type"]
        given = next((kind for kind in kinds if kind.__name__ == name), None)
        kind = given or _OURS.get(name) or _USERS[name]
        undated = {"created_at": None} if issubclass(kind, BaseMessage) else {}
        return kind.model_validate({**undated, **dumped})

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "type" not in vars(cls):
            cls.type = cls.__name__  # pydantic makes it the field's default.
        (_OURS if cls.__module__.startswith("sandloop.") else _USERS)[cls.__name__] = cls


Emit = Callable[[Event], None]
"""Takes an event, from any thread, without waiting."""


class BaseMessage(Event, frozen=True):
    """A part of a run's result. Two are equal if they differ only in when they were made."""

    content: Any = None
    models_usage: Usage | None = None
    metadata: dict[str, str] = Field(default_factory=dict)
    created_at: datetime | None = Field(default_factory=partial(datetime.now, UTC))
    """None for one that was stored without it."""

    @property
    def is_detail(self) -> bool:
        return False

    def to_model_text(self) -> str:
        """What a model is shown of it."""
        return self.to_text()

    def __eq__(self, other: object) -> bool:
        undated = {"created_at": None}
        return type(other) is type(self) and vars(self) | undated == vars(other) | undated

    def __hash__(self) -> int:
        return hash((self.type, self.source, self.to_text()))


class BaseChatMessage(BaseMessage, frozen=True):
    """What one participant says to the others."""

    def to_model_message(self) -> UserMessage:
        """As a model client takes it from another speaker."""
        return UserMessage(source=self.source, content=self.to_model_text())

    def to_runnable_text(self) -> str:
        """The part of it in which a code executor may look for code."""
        return ""


class BaseAgentEvent(BaseMessage, frozen=True):
    """A step within a turn. The caller and the conditions see it; other participants do not."""
