"""What a team remembers.

All of it is up to date whenever a message is emitted, so a team that is saved at that moment
carries on as if nothing had happened.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..agents.member import Member
from ..conversation import Conversation, Reply, SpeakerRule
from ..events import BaseChatMessage, BaseMessage, Emit, ModelReply

_ROUNDS_OF_REPEATING = 3
_LEAST_REPEATS = 6


@dataclass(slots=True)
class Underway:
    """A run that has not come to its end."""

    first: int
    """Where in the thread its replies begin."""
    given: int = 0
    """How many messages of an outer team it has been given."""
    turns: int = 0
    floor: str | None = None
    """Who has been chosen, and has not replied yet."""
    unjudged: list[BaseMessage] = field(default_factory=list)
    """What the termination condition has yet to see."""


class Table(Conversation):
    """`follow` is told of all messages as they join the thread."""

    def __init__(
        self,
        members: Sequence[Member],
        next_speaker: SpeakerRule,
        follow: Callable[[Sequence[BaseChatMessage]], None],
    ) -> None:
        super().__init__([Seat(member, self) for member in members], next_speaker)
        self.members = {member.name: member for member in members}
        self.seats = {seat.name: seat for seat in self.participants}
        self.follow = follow
        self.clear()

    def clear(self) -> None:
        self.thread, self.heard = [], dict.fromkeys(self.members, 0)
        self.last_speaker: str | None = None
        self.underway: Underway | None = None
        self._idle_up_to = dict.fromkeys(self.members, 0)

    def add(self, messages: Sequence[BaseChatMessage]) -> None:
        """Add what is no member's reply, such as a task."""
        self.thread += messages
        self.follow(messages)

    def can_idle(self, name: str) -> bool:
        return type(self.members[name]).is_idle is not Member.is_idle

    def is_idle(self, name: str) -> bool:
        """What a member had no use for is not put to it again."""
        if not self.can_idle(name):
            return False
        unheard = self.thread[max(self.heard[name], self._idle_up_to[name]) :]
        if is_idle := self.members[name].is_idle(unheard):
            self._idle_up_to[name] = len(self.thread)
        return is_idle

    def with_code_to_run(self) -> str | None:
        """A member who only speaks when there is work for it, and has some now."""
        return next(
            (
                name
                for name, member in self.members.items()
                if self.can_idle(name) and member.is_idle([]) and not self.is_idle(name)
            ),
            None,
        )

    def has_heard_a_person(self, span: int) -> bool:
        """In the last `span` messages."""
        speakers = (self.members.get(message.source) for message in self.thread[-span:])
        return any(getattr(it, "human_input_mode", None) == "ALWAYS" for it in speakers)

    def is_repeating(self) -> bool:
        """Whether models are being paid for rounds in which nobody says anything new."""
        span = max(_ROUNDS_OF_REPEATING * len(self.members), _LEAST_REPEATS)
        if not self.underway or self.underway.turns < span:
            return False
        said: dict[str, str] = {}
        latest = self.thread[-span:]
        for message in latest:
            if said.setdefault(message.source, text := message.to_text()) != text:
                return False
        return any(isinstance(message, ModelReply) for message in latest)


class Seat:
    """A member as the engine sees it. It keeps count of the member's turns."""

    def __init__(self, member: Member, table: Table) -> None:
        self.name, self._member, self._table = member.name, member, table

    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> Reply:
        reply = await self._member.take_turn(messages, emit)
        table = self._table
        assert table.underway
        table.last_speaker, table.underway.floor = self.name, None
        table.underway.turns += 1
        table.follow([reply] if isinstance(reply, BaseChatMessage) else reply or [])
        return reply
