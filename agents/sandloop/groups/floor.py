"""One run of a group: each message goes to the manager, and from there to every other member."""

from typing import TYPE_CHECKING, Any

from ..agents.chatting.chat import Chat, pass_on, said
from ..agents.chatting.stalls import Limit
from ..agents.chatting.visiting import as_chatter
from ..agents.errors import ArgumentError, NoEligibleSpeaker
from ..agents.forms import invoke
from ..agents.protocols import Agent, Message, Reply
from ..agents.replying.stop_word import ends_chat
from ..events import BaseChatMessage, SelectSpeakerEvent
from .clearing import clear_on_request

if TYPE_CHECKING:
    from .manager import GroupChatManager


class Floor(Chat):
    def __init__(
        self, manager: "GroupChatManager", opener: Agent, opening: Message, silent: bool
    ) -> None:
        super().__init__(silent, Limit.CEILING)
        self._manager, self._group = manager, manager.groupchat
        self._opener, self._opening = opener, opening
        self._rounds = 0
        runners = (getattr(agent, "_code_runner", None) for agent in self._group.agents)
        self.runner = next(filter(None, runners), None)
        self.is_instructed = self.is_shared = True

    async def open(self) -> BaseChatMessage:
        if self._group.send_introductions:
            await self._tell(self._group.introductions_msg(), but=None)
        await self._publish(self._opening, self._opener)
        return said(self._opener, self._opening)

    async def next_speaker(self) -> Agent | str:
        manager, group = self._manager, self._group
        if await ends_chat(manager, group.messages, self):
            return f"{manager.name} received a termination message."
        if self._rounds >= group.max_round:
            return f"The limit of max_round={group.max_round} was reached."
        try:
            speaker: Agent = await invoke(group, "select_speaker", manager.last_speaker, manager)
        except NoEligibleSpeaker as end:
            return str(end) or "Nobody may speak next."
        if not hasattr(speaker, "name"):
            raise ArgumentError(f"select_speaker must return an agent, not {speaker!r}.")
        self.emit(SelectSpeakerEvent(source=manager.name, content=[speaker.name]))
        return as_chatter(speaker)

    async def ask(self, speaker: Any) -> Reply | None:
        own = getattr(speaker, "chat_messages", None)
        messages = self._group.messages if own is None else own[self._manager]
        reply: Reply | None = await invoke(
            speaker, "generate_reply", messages=messages, sender=self._manager
        )
        if self.person_spoke and self._group.enable_clear_history and isinstance(reply, dict):
            return clear_on_request(reply, self._manager)
        return reply

    async def deliver(self, speaker: Agent, reply: Reply) -> None:
        heard = self._manager.chat_messages[speaker]
        before = len(heard)
        await pass_on(speaker, reply, self._manager, False, self.silent)
        if len(heard) > before:
            await self._publish(heard[-1], speaker)
        else:
            self.why_last = f"{speaker.name} kept its reply to itself."

    async def _publish(self, message: Message, speaker: Agent) -> None:
        members = (it for it in self._group.agents if as_chatter(it) is speaker)
        self._manager.last_speaker = next(members, speaker)
        self._rounds += 1
        self._group.append(message, speaker)
        await self._tell(message, but=speaker)

    async def _tell(self, message: Reply, but: Agent | None) -> None:
        for member in map(as_chatter, self._group.agents):
            if member is not but:
                await pass_on(self._manager, message, member, False, silent=True)
