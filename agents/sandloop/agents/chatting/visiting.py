"""An agent of the 0.6 kind in a chat: it hears only what is new, and keeps its own context."""

from typing import Any, cast

from ...cancellation import CancellationToken
from ...code_blocks import find_code
from ...events import BaseChatMessage, Emit, MultiModalMessage, TextMessage
from ...models import Image, text_of
from ..base import BaseChatAgent
from ..errors import ArgumentError
from ..protocols import Agent, Message
from ..replying.stop_word import says_stop
from .lifetime import lifetime
from .messages import in_words, mark_of


class Visitor:
    """The chat's history is the truth: when that is cleared or is another, the context restarts."""

    def __init__(self, agent: BaseChatAgent) -> None:
        self._agent = agent
        self._heard = 0
        self._last_heard: Message | None = None

    async def reply(self, messages: list[Message], emit: Emit) -> BaseChatMessage | None:
        heard, self._heard = self._heard, len(messages)
        goes_on = 0 < heard < len(messages) and messages[heard - 1] is self._last_heard
        if heard and not goes_on:
            await self._agent.on_reset(CancellationToken())
        self._last_heard = None  # A turn that fails leaves a context that cannot be trusted.
        # After what it last heard comes its own reply, which it remembers.
        news = messages[heard + self._is_own(messages[heard]) :] if goes_on else messages
        async with lifetime() as chat:
            chat.at_end(self, self._agent.on_run_end)
            reply = await self._agent.take_turn(self._typed(news), emit)
        self._last_heard = messages[-1] if messages else None
        return reply

    def is_idle(self, messages: list[Message]) -> bool:
        return self._agent.is_idle(self._typed(messages))

    def _is_own(self, message: Message) -> bool:
        name = self._agent.name
        return message.get("role") == "assistant" and message.get("name", name) == name

    def _typed(self, messages: list[Message]) -> list[BaseChatMessage]:
        name = self._agent.name
        return [_typed(it, name if self._is_own(it) else it.get("name", "user")) for it in messages]


def _typed(message: Message, source: str) -> BaseChatMessage:
    parts = content if isinstance(content := message.get("content"), list) else []
    if pictures := [Image.from_uri(it["image_url"]["url"]) for it in parts if "image_url" in it]:
        return MultiModalMessage(source=source, content=[in_words(message), *pictures])
    return TextMessage(source=source, content=in_words(message), metadata=mark_of(message))


def as_chatter(agent: Any) -> Agent:
    """The agent itself if it can chat. Any other `BaseChatAgent` gets one to speak for it."""
    if hasattr(agent, "receive"):
        return cast(Agent, agent)
    if not isinstance(agent, BaseChatAgent):
        raise ArgumentError(f"Only an agent can take part in a chat, not {agent!r:.80}.")
    if "_chatter" not in vars(agent):
        from ..code_executor import CodeExecutorAgent
        from ..conversable import ConversableAgent

        chatter = vars(agent)["_chatter"] = ConversableAgent(
            agent.name,
            description=agent.description,
            human_input_mode="NEVER",
            is_termination_msg=_stops_executor if isinstance(agent, CodeExecutorAgent) else None,
        )
        chatter._visitor = Visitor(agent)
    return cast(Agent, vars(agent)["_chatter"])


def _stops_executor(message: Message) -> bool:
    return says_stop(message) and not find_code(text_of(message))
