"""The loop that every task, chat and team runs on."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from sandloop_executor.errors import ConfigurationError

from ..events import BaseChatMessage, Emit, StopMessage, TurnStartedEvent


class Participant(Protocol):
    name: str

    async def respond(
        self, messages: Sequence[BaseChatMessage], emit: Emit
    ) -> BaseChatMessage | None:
        """Take a turn. `messages` are what the others have said since this one's last.

        With nothing to say, it ends the run.
        """


SpeakerRule = Callable[
    [Sequence[Participant], Sequence[BaseChatMessage]], Awaitable[Participant | StopMessage]
]
"""Picks who speaks next, given the participants and all that has been said, or ends the run."""

TerminationCondition = Callable[[Sequence[BaseChatMessage]], Awaitable[StopMessage | None]]
"""Sees each message once, as it is added."""


@dataclass(frozen=True, slots=True)
class TaskResult:
    """The messages of one run, its task included."""

    messages: list[BaseChatMessage]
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
        self._next_speaker = next_speaker
        self._heard = {participant.name: 0 for participant in participants}
        if len(self._heard) != len(participants) or not participants:
            raise ConfigurationError("A conversation needs participants, each with its own name.")

    async def run(
        self, task: Sequence[BaseChatMessage], until: TerminationCondition, emit: Emit
    ) -> TaskResult:
        first, new = len(self.thread), task
        while True:
            self.thread += new
            for message in new:
                emit(message)
            if stop := await until(new):
                return TaskResult(self.thread[first:], stop.content)
            speaker = await self._next_speaker(self.participants, self.thread)
            if isinstance(speaker, StopMessage):
                return TaskResult(self.thread[first:], speaker.content)
            emit(TurnStartedEvent(source=speaker.name))
            reply = await speaker.respond(self.thread[self._heard[speaker.name] :], emit)
            if reply is None:
                self._heard[speaker.name] = len(self.thread)
                return TaskResult(self.thread[first:], f"{speaker.name} had nothing to say.")
            new = [reply]
            self._heard[speaker.name] = len(self.thread) + 1
