"""The loop that every task, chat and team runs on."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from sandloop_executor.errors import ConfigurationError

from ..events import BaseChatMessage, BaseMessage, Emit, StopMessage, TurnStartedEvent

Reply = BaseChatMessage | list[BaseChatMessage] | None
"""A message, or the several of a team, which has emitted them itself. None ends the run."""


class Participant(Protocol):
    name: str

    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> Reply:
        """Take a turn. `messages` are what the others have said since this one's last.

        If the turn is cut short, the next one is given those messages again.
        """


SpeakerRule = Callable[
    [Sequence[Participant], Sequence[BaseChatMessage]], Awaitable[Participant | StopMessage]
]
"""Picks who speaks next, given the participants and all that has been said, or ends the run."""

Until = Callable[[Sequence[BaseChatMessage]], Awaitable[StopMessage | None]]
"""Sees each message once, as it is added, and may end the run."""


@dataclass(frozen=True, slots=True)
class TaskResult:
    """The messages of one run, its task included."""

    messages: Sequence[BaseMessage]
    stop_reason: str | None = None


class Conversation:
    """A thread of messages. Each `run` carries on where the last one stopped.

    Participants who join a `thread` that has begun hear all of it, their own words too.
    """

    def __init__(
        self,
        participants: Sequence[Participant],
        next_speaker: SpeakerRule,
        thread: Sequence[BaseChatMessage] = (),
    ) -> None:
        self.participants = participants
        self.thread = list(thread)
        self.heard = {participant.name: 0 for participant in participants}
        """How much of the thread each participant knows."""
        self._next_speaker = next_speaker
        if len(self.heard) != len(participants) or not participants:
            raise ConfigurationError("A conversation needs participants, each with its own name.")

    async def run(self, task: Sequence[BaseChatMessage], until: Until, emit: Emit) -> TaskResult:
        first, new = len(self.thread), task
        self.thread += task
        for message in task:
            emit(message)
        while not (stop := await until(new)):
            speaker = await self._next_speaker(self.participants, self.thread)
            if isinstance(speaker, StopMessage):
                return TaskResult(self.thread[first:], speaker.content)
            emit(TurnStartedEvent(source=speaker.name))
            reply = await speaker.respond(self.thread[self.heard[speaker.name] :], emit)
            new = [reply] if isinstance(reply, BaseChatMessage) else reply or []
            self.thread += new
            self.heard[speaker.name] = len(self.thread)
            if reply is None:
                return TaskResult(self.thread[first:], f"{speaker.name} had nothing to say.")
            if isinstance(reply, BaseChatMessage):
                emit(reply)
        return TaskResult(self.thread[first:], stop.content)
