"""Saved state: plain JSON, with a `type` and a `version` on each part."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NoReturn, TypeVar

import pydantic
from pydantic_core import to_jsonable_python

from sandloop_executor.errors import ConfigurationError

from .absent import absence_of
from .events import BaseMessage, Event
from .events.base import Kinds

VERSION = "1.0.0"

State = dict[str, Any]
Config = TypeVar("Config")


class StateError(ConfigurationError):
    """Saved state is damaged, or newer than this Sandloop, or is another's. Nothing was loaded."""


class ForeignStateError(StateError):
    """It was saved by something that is built another way."""


@dataclass(frozen=True, slots=True)
class Log:
    """Stands for `messages[start:]` in a state. Such a list only grows, unless it is replaced."""

    messages: Sequence[BaseMessage]
    start: int = 0
    form: Callable[[BaseMessage], State] | None = None
    """Gives a message's JSON form, if that is not its `dump()`."""

    def dump(self, message: BaseMessage) -> State:
        return self.form(message) if self.form else message.dump()


class Stateful:
    """Something that remembers. Clients, tools, prompts and keys are never part of that."""

    def state(self) -> State:
        """What `save_state` gives, but at no cost: it may hold `Log`s and other `Stateful`s."""
        return stamped("BaseState")

    async def save_state(self) -> State:
        """Plain JSON. It can be taken at any moment, in the middle of a turn too."""
        saved: State = await _plain(self.state())
        return saved

    async def load_state(self, state: Mapping[str, Any]) -> None:
        """Take on what an object that is built the same way has saved. Raises StateError."""
        Saved(state, "BaseState")

    def dump_component(self) -> NoReturn:
        raise ConfigurationError(absence_of("dump_component"))

    @classmethod
    def load_component(cls, model: object) -> NoReturn:
        raise ConfigurationError(absence_of("load_component"))


class Component(Generic[Config]):
    """A base that AutoGen's custom agents and conditions list. Here it adds nothing."""


def stamped(kind: str, **fields: Any) -> State:
    return {"type": kind, "version": VERSION, **fields}


async def all_or_nothing(
    whole: Stateful,
    load: Callable[[Mapping[str, Any]], Awaitable[None]],
    state: Mapping[str, Any],
) -> None:
    """Load something of several parts. If one is refused, the others are put back as they were."""
    before = await whole.save_state()
    try:
        await load(state)
    except BaseException:
        await load(before)
        raise


class Saved:
    """Reads a saved state of this kind. Whatever is wrong with it is a StateError that names it."""

    def __init__(self, state: object, kind: str) -> None:
        if not isinstance(state, Mapping):
            raise StateError(
                f"A {kind} is a mapping, not a {type(state).__name__}. "
                "Pass what `save_state` returned, or that read back with `json.load`."
            )
        self._state, self._kind = state, kind
        if (found := self.get("type", str)) != kind:
            raise ForeignStateError(
                f"The state is a {found[:80]}, and a {kind} is needed here. "
                "Load it into an object that is built like the one that saved it."
            )
        version = self.get("version", str)
        if not (numbered := re.fullmatch(r"(\d{1,9})\.(\d{1,9})\.\d{1,9}", version)):
            raise self.damaged("version", "It is no version number")
        if [*map(int, numbered.groups())] > [*map(int, VERSION.split(".")[:2])]:
            raise StateError(
                f"The {kind} has version {version}, from a newer Sandloop; this one reads "
                f"{VERSION}. Upgrade."
            )

    def get(self, name: str, shape: Any, default: Any = ...) -> Any:
        """A field, as the type `shape`. Without a default it must be there."""
        if name not in self._state:
            if default is ...:
                raise self.damaged(name, "It is missing")
            return default
        try:
            return pydantic.TypeAdapter(shape).validate_python(self._state[name])
        except pydantic.ValidationError as error:
            raise self._misfit(error, name) from None

    def whole(self, shape: Any) -> Any:
        """The fields that the dataclass `shape` has, as one of those."""
        try:
            return pydantic.TypeAdapter(shape).validate_python(self._state)
        except pydantic.ValidationError as error:
            raise self._misfit(error) from None

    def messages(self, name: str, kinds: Kinds = ()) -> list[BaseMessage]:
        messages = []
        for number, dumped in enumerate(self.get(name, list[State])):
            try:
                message = Event.load(dumped, kinds)
            except pydantic.ValidationError as error:
                raise self._misfit(error, name, number) from None
            except (KeyError, TypeError):
                message = None
            if not isinstance(message, BaseMessage):
                raise StateError(
                    f"`{name}.{number}` of the {self._kind} has the type "
                    f"{dumped.get('type')!r:.80}, which is no known message. If the class is "
                    "yours, import it or list it in `custom_message_types`."
                )
            messages.append(message)
        return messages

    def damaged(self, where: str, fault: str) -> StateError:
        return StateError(
            f"The {self._kind} is damaged at `{where}`. {fault}. Load an earlier copy."
        )

    def _misfit(self, error: pydantic.ValidationError, *path: object) -> StateError:
        first = error.errors()[0]
        return self.damaged(".".join(map(str, (*path, *first["loc"]))), first["msg"])


async def _plain(part: Any) -> Any:
    match part:
        case Stateful():
            return await _plain(await part.save_state())
        case Log():
            return [part.dump(message) for message in part.messages[part.start :]]
        case Mapping():
            return {name: await _plain(value) for name, value in part.items()}
    return to_jsonable_python(part)
