"""The chat that is under way, as the steps of a reply see it, and where its events go."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from sandloop_executor.errors import ConfigurationError

from ...events import Emit, Event, NoticeEvent, ProgressEvent
from ...models import Usage
from ..protocols import Agent
from .stalls import Limit, Stalls
from .transcript import print_event

if TYPE_CHECKING:
    from ..replying.code import CodeRunner

_DEEPEST = 32

_listener: ContextVar[Emit] = ContextVar("listener", default=print_event)
_current: ContextVar["Scene | None"] = ContextVar("scene", default=None)


@contextmanager
def watch_chats(listener: Emit) -> Iterator[None]:
    """Give `listener` the events of the chats started in this block, in place of the console.

    It is called on the event loop's thread, so it must not wait.
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def emit(event: Event) -> None:
    _listener.get()(event)


class Scene:
    """Reply functions have a fixed signature, so they find this through `scene_of`."""

    def __init__(self, silent: bool = False, limit: Limit = Limit.NONE) -> None:
        self.silent = silent
        self.stalls = Stalls(limit)
        self.speaker: Agent | None = None
        self.runner: CodeRunner | None = None
        """A group's executor, for whom code waits while other members speak."""
        self.is_shared = False
        """More than two take part, so one may run the code that another has declined."""
        self.is_instructed = False
        """The last message is a task or a person's words, so it may well mention the stop word."""
        self.stop_word_waits = False
        """The last message would have ended the chat, but for its code."""
        self.ran_cleanly: object = None
        """The code that was run last, if it succeeded."""
        self.has_failed = False
        self.person_spoke = False
        self.usage: Usage | None = None
        self.why_silent: str | None = None
        """Why the speaker gives no reply."""
        self.why_last: str | None = None
        """Why the speaker's reply is the chat's last."""
        self._depth = 0

    def emit(self, event: Event) -> None:
        if not self.silent or isinstance(event, NoticeEvent | ProgressEvent):
            emit(event)

    def takes_over_reply(self, agent: Agent, sender: Agent) -> bool:
        """True if this chat will give `agent` a turn for the reply that it now owes `sender`."""
        return False

    @contextmanager
    def entered(self) -> Iterator[None]:
        self._depth = outer._depth + 1 if (outer := _current.get()) else 1
        if self._depth > _DEEPEST:
            raise ConfigurationError(
                f"Chats are nested more than {_DEEPEST} deep. "
                "A nested chat's trigger must leave out the agents who speak inside it."
            )
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


def current_scene() -> Scene | None:
    return _current.get()


def scene_of(agent: Agent) -> Scene:
    """The chat in which `agent` has the turn. A reply asked for outside one stands alone."""
    scene = _current.get()
    return scene if scene and scene.speaker is agent else Scene()
