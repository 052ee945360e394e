"""`SelectorGroupChat`."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar, Unpack

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count

from ..agents.context import ModelContext, UnboundedChatCompletionContext
from ..agents.member import Member
from ..agents.model_call import pieces
from ..agents.window import Prompt, Window
from ..conditions import TerminationCondition
from ..conditions.base import stop
from ..conversation.selection import select_speaker
from ..events import BaseChatMessage, BaseMessage, StopMessage, UsageEvent
from ..models import ChatMessage, CreateResult, ModelClient
from ..prompting import filled
from ..state import Saved
from .options import TeamOptions
from .prompts import roles, template
from .sitting import Sitting
from .team import Team

T = TypeVar("T")
OfThread = Callable[[Sequence[BaseChatMessage]], T | Awaitable[T]]


class SelectorGroupChat(Team):
    """A model chooses who speaks next, from the members' descriptions and what has been said.

    An executor with no code to run is never a candidate. If the model does not name exactly one
    in `max_selector_attempts`, the previous speaker goes again, or else the first candidate.

    Args:
        selector_prompt: May hold `{roles}`, `{participants}` and `{history}`.
        selector_func: Given the thread, names the speaker, or leaves it to the model with None.
        candidate_func: Given the thread, names those that the model may choose from.
    """

    manager = "SelectorGroupChatManager"
    rule_state_type = "SelectorManagerState"

    def __init__(
        self,
        participants: Iterable[Member],
        model_client: ModelClient,
        *,
        termination_condition: TerminationCondition | None = None,
        max_turns: int | None = None,
        selector_prompt: str | None = None,
        allow_repeated_speaker: bool = False,
        max_selector_attempts: int = 3,
        selector_func: OfThread[str | None] | None = None,
        candidate_func: OfThread[Iterable[str]] | None = None,
        model_context: ModelContext | None = None,
        model_client_streaming: bool = False,
        **options: Unpack[TeamOptions],
    ) -> None:
        super().__init__(participants, termination_condition, max_turns, **options)
        if len(self._table.members) < 2:
            raise ConfigurationError("A SelectorGroupChat needs at least two participants.")
        self._client, self._streams = model_client, model_client_streaming
        self._prompt = selector_prompt or template("selector")
        self._roles = roles(self._table.members.values())
        self._allows_repeats = allow_repeated_speaker
        self._attempts = count("max_selector_attempts", max_selector_attempts, least=1)
        self._selector_func, self._candidate_func = selector_func, candidate_func
        self._context = model_context or UnboundedChatCompletionContext()
        self._shows_all, self._lines, self._size = model_context is None, list[str](), 0
        self._window = Window(model_client.context_window, grow=not self._context.slides)

    async def _next_speaker(self, sitting: Sitting) -> str | StopMessage:
        table = self._table
        if self._selector_func and (name := await self._call(self._selector_func)) is not None:
            return self._members_only("selector_func", [name])[0]
        if not (candidates := await self._candidates()):
            return stop(self.manager, "No member has anything to do")
        ask = partial(self._ask, sitting, candidates)
        if name := await select_speaker(ask, candidates, table.members, attempts=self._attempts):
            return name
        previous = table.last_speaker
        may_repeat = previous in candidates or not self._candidate_func
        return (
            previous if previous and may_repeat and not table.is_idle(previous) else candidates[0]
        )

    async def _candidates(self) -> list[str]:
        table = self._table
        if self._candidate_func:
            named = self._members_only(
                "candidate_func", list(await self._call(self._candidate_func))
            )
            return [name for name in named if not table.is_idle(name)] or named
        willing = [name for name in table.members if not table.is_idle(name)]
        others = [name for name in willing if name != table.last_speaker]
        return willing if self._allows_repeats else others or willing

    async def _ask(
        self, sitting: Sitting, candidates: list[str], retries: Sequence[ChatMessage]
    ) -> str:
        fields = {"roles": self._roles, "participants": f"[{', '.join(candidates)}]"}

        async def prompt_within(room: int) -> Prompt:
            history = await self._history(room - len(self._prompt) - len(self._roles))
            text = filled(self._prompt, history=history, **fields)
            return Prompt([{"role": "user", "content": text}, *retries], len(text))

        def send(chat: list[ChatMessage]) -> Awaitable[CreateResult]:
            on_text = pieces(self.manager, sitting.emit) if self._streams else None
            return self._client.create(chat, on_text=on_text)

        created = await self._window.ask(prompt_within, send)
        answer = created.content
        sitting.note(UsageEvent(source=self.manager, content=answer, models_usage=created.usage))
        return answer

    async def _history(self, room: int) -> str:
        if self._shows_all and self._size <= room:
            return "\n\n".join(self._lines)
        return "\n\n".join(map(_line, await self._context.within(room)))

    async def _call(self, func: OfThread[T]) -> T:
        answer = func(self._table.thread)
        return await answer if inspect.isawaitable(answer) else answer

    def _members_only(self, func: str, names: list[str]) -> list[str]:
        if not names or not all(name in self._table.members for name in names):
            raise ConfigurationError(
                f"`{func}` gave {names!r:.200}. It must choose from: "
                f"{', '.join(self._table.members)}."
            )
        return list(dict.fromkeys(names))

    def _follow(self, messages: Sequence[BaseChatMessage]) -> None:
        for message in messages:
            self._context.add(message)
            self._lines.append(_line(message))
            self._size += len(self._lines[-1])

    def _restore_rule(self, saved: Saved | None) -> None:
        self._context.replace()
        self._lines, self._size = [], 0
        self._follow(self._table.thread)


def _line(message: BaseMessage) -> str:
    return f"{message.source}: {message.to_model_text()}"
