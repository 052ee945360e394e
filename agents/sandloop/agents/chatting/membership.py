"""An agent of the 0.2 kind in a team, which is to it one more peer."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from ...events import BaseChatMessage, Emit, MultiModalMessage, TextMessage
from ...models import as_parts
from ...state import Saved, State, stamped
from ..forms import invoke
from ..protocols import Message
from ..replying.idle import has_work, only_executes
from .lifetime import Lifetime, within
from .messages import calls_in, carries_call, in_words, is_tool_result, mark_of
from .scene import Scene, watch_chats

if TYPE_CHECKING:
    from ..conversable import ConversableAgent

_STATE = "ConversableAgentState"


class RelayedMessage(TextMessage, frozen=True):
    """A tool call for another member to run, or its result. The rest of the team reads the text."""

    original: dict[str, Any]


class Turn(Protocol):
    """How an agent takes its turns in a team."""

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]: ...

    async def respond(
        self, messages: Sequence[BaseChatMessage], emit: Emit
    ) -> BaseChatMessage | None: ...

    def state(self) -> State: ...

    async def load_state(self, state: Mapping[str, Any]) -> None: ...


class Membership:
    produced_message_types = (TextMessage, RelayedMessage)

    def __init__(self, agent: "ConversableAgent", team: "ConversableAgent") -> None:
        self._agent, self._team = agent, team
        self._run = Lifetime()
        self._unanswered: Sequence[BaseChatMessage] = ()

    @property
    def _history(self) -> list[Message]:
        return self._agent.chat_messages[self._team]

    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> TextMessage | None:
        agent, scene = self._agent, Scene()
        scene.speaker, scene.is_instructed = agent, any(it.source == "user" for it in messages[-1:])
        scene.is_shared = True
        with watch_chats(emit), within(self._run), scene.entered():
            for message in messages[self._known(messages) :]:
                await self._hear(message)
            self._unanswered = messages
            reply = await self._say()
            # No other member can be counted on to run a tool that this one has.
            while reply and self._can_run(reply):
                reply = await self._say() and await self._say()
            self._unanswered = ()
        if reply is None:
            return None
        said = {
            "source": agent.name,
            "content": in_words(reply),
            "models_usage": scene.usage,
            "metadata": mark_of(reply),
        }
        if carries_call(reply) or is_tool_result(reply):
            return RelayedMessage.model_validate(said | {"original": reply})
        return TextMessage.model_validate(said)

    def is_idle(self, messages: Sequence[BaseChatMessage]) -> bool:
        agent = self._agent
        return only_executes(agent) and not has_work(agent, [*map(self._as_heard, messages)])

    async def end_run(self) -> None:
        run, self._run = self._run, Lifetime()
        await run.aclose()

    def state(self) -> State:
        replies = self._agent._reply_gate.replies[self._team]
        return stamped(_STATE, messages=self._history, replies=replies)

    async def load_state(self, state: Mapping[str, Any]) -> None:
        saved = Saved(state, _STATE)
        messages, replies = saved.get("messages", list[Message]), saved.get("replies", int)
        self._agent.chat_messages[self._team] = messages
        self._agent._reply_gate.replies[self._team] = replies

    def _known(self, messages: Sequence[BaseChatMessage]) -> int:
        """After a turn that was cut short, the same messages come again."""
        known = len(self._unanswered) if self._history else 0
        return known if list(messages[:known]) == list(self._unanswered) else 0

    def _as_heard(self, message: BaseChatMessage) -> Message:
        if isinstance(message, RelayedMessage) and self._is_concerned_by(message.original):
            return message.original
        is_mixed = isinstance(message, MultiModalMessage)
        content = as_parts(message.content) if is_mixed else message.to_model_text()
        return {"content": content, "name": message.source, **mark_of(message.metadata)}

    async def _hear(self, message: BaseChatMessage) -> None:
        heard = self._as_heard(message)
        if message.source == self._agent.name:
            self._history.append({"role": "assistant"} | heard)
            return
        self._team.name = message.source  # So that a trigger can name a member.
        await invoke(self._agent, "receive", heard, self._team, False, True)

    async def _say(self) -> Message | None:
        agent, team = self._agent, self._team
        reply = await invoke(agent, "generate_reply", messages=self._history, sender=team)
        if reply is None:
            return None
        await invoke(agent, "send", reply, team, request_reply=False, silent=True)
        sent = team.chat_messages.pop(agent, None)
        return sent[-1] if sent else None

    def _can_run(self, message: Message) -> bool:
        names = [call.name for call in calls_in(message)]
        return bool(names) and self._agent.can_execute_function(names)

    def _is_concerned_by(self, message: Message) -> bool:
        awaits_result = bool(self._history) and carries_call(self._history[-1])
        return awaits_result if is_tool_result(message) else self._can_run(message)
