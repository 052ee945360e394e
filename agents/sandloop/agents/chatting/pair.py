"""A chat between two agents."""

from typing import TYPE_CHECKING, cast

from ...events import BaseChatMessage
from ..forms import invoke
from ..protocols import Agent, Reply
from .chat import Chat, pass_on, said
from .events import ChatEndedEvent
from .stalls import Limit

if TYPE_CHECKING:
    from ..conversable import ConversableAgent


class PairChat(Chat):
    """Whoever owes a reply speaks next.

    `receive` does not reply from within, which would recurse. It tells the chat that a reply is
    owed, and returns. So an override that keeps a message to itself ends the chat.

    With no `opening`, the recipient has just received the initiator's message.
    """

    def __init__(
        self,
        initiator: Agent,
        recipient: Agent,
        silent: bool,
        opening: Reply | None = None,
        max_turns: int | None = None,
    ) -> None:
        self._peers = {initiator: recipient, recipient: initiator}
        super().__init__(silent, Limit.LENGTH if max_turns else _limit_of(self._peers))
        self._initiator, self._opening, self._max_turns = initiator, opening, max_turns
        self._debtor = recipient if opening is None else None
        self._sent, self._is_delivering = 0, False
        self.is_instructed = True

    async def converse(self) -> str:
        reason = await self.run(self._peers)
        self.emit(ChatEndedEvent(source=self._initiator.name, reason=reason))
        return reason

    async def open(self) -> BaseChatMessage | None:
        if self._opening is None:
            return None
        await self.deliver(self._initiator, self._opening)
        return said(self._initiator, self._opening)

    async def next_speaker(self) -> Agent | str:
        if self._debtor is None:
            return "No reply was asked for."
        sends_per_turn = 2 // len(self._peers)  # An agent may chat with itself.
        is_spent = self._max_turns and self._sent >= self._max_turns * sends_per_turn
        if is_spent and self._debtor is self._initiator:
            return f"The limit of max_turns={self._max_turns} was reached."
        return self._debtor

    async def ask(self, speaker: Agent) -> Reply | None:
        peer = self._peers[speaker]
        messages = cast("ConversableAgent", speaker).chat_messages[peer]
        reply: Reply | None = await invoke(
            speaker, "generate_reply", messages=messages, sender=peer
        )
        return reply

    async def deliver(self, speaker: Agent, reply: Reply) -> None:
        self._sent += speaker is self._initiator
        self._debtor, self._is_delivering = None, True
        wanted = False if self.why_last else True if self._max_turns else None
        await pass_on(speaker, reply, self._peers[speaker], wanted, self.silent)
        self._is_delivering = False

    def takes_over_reply(self, agent: Agent, sender: Agent) -> bool:
        is_ours = self._is_delivering and self._peers.get(agent) is sender
        if is_ours:
            self._debtor = agent
        return is_ours


def _limit_of(peers: dict[Agent, Agent]) -> Limit:
    gates = ((getattr(agent, "_reply_gate", None), peer) for agent, peer in peers.items())
    has_own = any(gate and gate.has_own_limit(peer) for gate, peer in gates)
    return Limit.CEILING if has_own else Limit.NONE
