"""A chat on the conversation engine. Two agents and a group differ in who speaks, and to whom."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...conversation import Conversation, Participant
from ...events import BaseChatMessage, Emit, Event, StopMessage, TextMessage
from ...models import text_of
from ..forms import invoke
from ..protocols import Agent, Reply
from .lifetime import lifetime
from .messages import as_message, is_empty
from .scene import Scene

_NEWCOMER = "newcomer"


class Chat(Scene, ABC):
    @abstractmethod
    async def open(self) -> BaseChatMessage | None:
        """Deal with the opening message, and return it."""

    @abstractmethod
    async def next_speaker(self) -> Agent | str:
        """An agent, or the reason why nobody speaks."""

    @abstractmethod
    async def ask(self, speaker: Agent) -> Reply | None:
        """Get the speaker's reply."""

    @abstractmethod
    async def deliver(self, speaker: Agent, reply: Reply) -> None:
        """Pass it to those who should hear it."""

    async def run(self, agents: Iterable[Agent]) -> str:
        """Run to the end, and say why it came."""
        # Seats are numbered, since two agents may have one name.
        seats = {agent: _Seat(str(n), agent, self) for n, agent in enumerate(agents)}

        async def rule(*_: object) -> Participant | StopMessage:
            chosen = self.why_last or await self.next_speaker()
            if isinstance(chosen, str):
                return StopMessage(source="sandloop", content=chosen)
            return seats.get(chosen) or _Seat(_NEWCOMER, chosen, self)

        spare = _Seat(_NEWCOMER, next(iter(seats)), self)  # A group may grow while it talks.
        conversation = Conversation([*seats.values(), spare], rule)
        with self.entered():
            async with lifetime():
                opening = await self.open()
                result = await conversation.run([opening] if opening else [], _give_way, _unheard)
        reason = self.why_silent or result.stop_reason or ""
        return f"{reason} The last code that ran had failed." if self.has_failed else reason

    async def take_turn(self, speaker: Agent) -> TextMessage | None:
        self.speaker, self.person_spoke, self.stop_word_waits = speaker, False, False
        reply = await self.ask(speaker)
        self.speaker = None
        if reply is None:
            self.why_silent = self.why_silent or f"{speaker.name} gave no reply."
            return None
        message, has_model = as_message(reply), bool(getattr(speaker, "client", None))
        stall = self.stalls.after_message(speaker, has_model, message)
        self.why_silent = stall if is_empty(message) else None
        if self.why_silent:
            return None
        self.why_last = self.why_last or stall
        is_stock_reply = reply is getattr(speaker, "_default_auto_reply", None)
        self.is_instructed = self.person_spoke or is_stock_reply
        await self.deliver(speaker, reply)
        return said(speaker, reply)


async def pass_on(
    sender: Agent, message: Reply, recipient: Agent, request_reply: bool | None, silent: bool
) -> None:
    """Through the sender's own `send`. That of a foreign agent need not know of `silent`."""
    options = {"silent": silent} if hasattr(sender, "silent") else {}
    await invoke(sender, "send", message, recipient, request_reply=request_reply, **options)


def said(speaker: Agent, reply: Reply) -> TextMessage:
    return TextMessage(source=speaker.name, content=text_of(as_message(reply)))


@dataclass
class _Seat:
    """An agent as a participant. It has its own history, so it needs no news from the engine."""

    name: str
    agent: Agent
    chat: Chat

    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> TextMessage | None:
        return await self.chat.take_turn(self.agent)


async def _give_way(messages: Sequence[BaseChatMessage]) -> None:
    """The agents or the rule end a chat. One that never waits must still be open to Ctrl-C."""
    await asyncio.sleep(0)


def _unheard(event: Event) -> None:
    """A message is announced by its recipient, after any hook or override has had its say."""
