"""`initiate_chat`: from its arguments to its result."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sandloop_executor.bridge import call_back
from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count

from ... import models
from ...events import NoticeEvent
from ..errors import ArgumentError, refuse_unknown
from ..forms import invoke, override_of
from ..protocols import Agent, Message, Reply
from ..replying.human import ask_person
from ..replying.usage import gather_usage_summary
from .carryover import as_items, with_carryover
from .lifetime import lifetime
from .pair import PairChat
from .scene import emit
from .summaries import Summary, SummaryMethod
from .visiting import as_chatter

if TYPE_CHECKING:
    from ..conversable import ConversableAgent

Opening = Reply | Callable[..., Any] | None

_STRAYS = frozenset(
    {
        *("llm_config", "config_list", "code_execution_config", "work_dir", "function_map"),
        *("default_auto_reply", "human_input_mode", "is_termination_msg", "system_message"),
        *("max_consecutive_auto_reply", "max_round", "request_reply", "verbose"),
    }
)
"""Settings that belong elsewhere. Published programs pass them, since AutoGen ignores them."""


@dataclass
class ChatResult:
    chat_id: Any = None
    chat_history: list[Message] = field(default_factory=list)
    """The initiator's own list, so a later `send` adds to it."""
    summary: Any = ""
    cost: dict[str, Any] = field(default_factory=dict)
    """What the two agents have used since they were last reset."""
    human_input: list[str] = field(default_factory=list)
    stop_reason: str = ""


async def initiate_chat(
    agent: "ConversableAgent",
    /,
    recipient: Agent,
    clear_history: bool = True,
    silent: bool | None = False,
    cache: Any = None,
    max_turns: int | None = None,
    summary_method: SummaryMethod = "last_msg",
    summary_args: Mapping[str, Any] | None = None,
    message: Opening = None,
    **context: Any,
) -> ChatResult:
    """Send `message`, and let the two agents reply to each other until one of them stops.

    Args:
        max_turns: Round trips, of which the opening message begins the first.
        summary_method: `last_msg`, `reflection_with_llm`, None, or a function of
            (sender, recipient, summary_args).
        message: Text, a dict, a function of (sender, recipient, context), or None to ask the user.
        context: `carryover`, `summary_prompt`, and whatever a message function reads.
    """
    recipient = as_chatter(recipient)
    if isinstance(clear_history, str | dict):
        raise ArgumentError("The second argument is `clear_history`. Pass the text as `message=`.")
    check_keywords(agent, message, context)
    for name in () if _reads_context(agent, message) else sorted(context.keys() & _STRAYS):
        emit(NoticeEvent(source=agent.name, content=f"`{name}` has no effect on initiate_chat."))
    if max_turns is not None:
        count("max_turns", max_turns, least=1)
    prompt = context.get("summary_prompt")
    summary = Summary.planned(agent, recipient, summary_method, summary_args, prompt)
    sides: list[tuple[Any, Agent]] = [(agent, recipient)]
    if hasattr(recipient, "_prepare_chat"):  # Any `Agent` will do as the recipient.
        sides.append((recipient, agent))
    for side, peer in sides:
        side._prepare_chat(peer, clear_history)
    with models.using_cache(cache):
        async with lifetime():
            opening = await _opening(agent, recipient, message, context)
            reason = await PairChat(agent, recipient, bool(silent), opening, max_turns).converse()
            for side, peer in sides if max_turns else ():
                side.stop_reply_at_receive(peer)
            return ChatResult(
                chat_id=context.get("chat_id"),
                chat_history=agent.chat_messages[recipient],
                summary=await summary.write(),
                cost=gather_usage_summary([agent, recipient]),
                human_input=list(agent._human_input),
                stop_reason=reason,
            )


_KEYWORDS = (
    *list(inspect.signature(initiate_chat).parameters)[1:-1],
    *("carryover", "summary_prompt", "chat_id", "sender", "prerequisites"),
    "finished_chat_indexes_to_exclude_from_carryover",
)


def check_keywords(agent: Agent, message: object, given: Mapping[str, Any]) -> None:
    """A message function may read any keyword, so then only a near miss counts as misspelt."""
    as_items(given.get("carryover"))
    extra = [name for name in given if name not in _KEYWORDS and name not in _STRAYS]
    if _reads_context(agent, message):
        extra = [name for name in extra if difflib.get_close_matches(name, _KEYWORDS, cutoff=0.86)]
    refuse_unknown("initiate_chat argument", extra, _KEYWORDS)


async def generate_init_message(
    agent: "ConversableAgent", /, message: Reply | None = None, **context: Any
) -> Reply:
    """The opening message with its carryover. Without one, the user is asked."""
    if message is None and (message := await ask_person(agent, ">")) is None:
        raise ConfigurationError("Nobody is there to type an opening message. Pass `message`.")
    if not isinstance(message, str | dict):
        raise ArgumentError(
            f"`message` must be text, a dict or a function, not {type(message).__name__}."
        )
    return with_carryover(message, context.get("carryover"))


async def _opening(
    agent: "ConversableAgent", recipient: Agent, message: Opening, context: dict[str, Any]
) -> Reply:
    opening: Reply | None = await (
        call_back(message, agent, recipient, context)
        if callable(message)
        else invoke(agent, "generate_init_message", message, **context)
    )
    if opening is None:
        raise ArgumentError("The message function returned None. It must return text or a dict.")
    return opening


def _reads_context(agent: Agent, message: object) -> bool:
    return callable(message) or override_of(agent, "generate_init_message") is not None
