"""Nested chats: a queue of chats as one step of a reply."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from sandloop_executor.bridge import call_back
from sandloop_executor.errors import ConfigurationError

from ..protocols import Agent, Message
from ..replying.chain import Outcome, Trigger
from .queues import Queue, a_initiate_chats, entries_of, in_order

if TYPE_CHECKING:
    from ..conversable import ConversableAgent

_BY_SUMMARY = "summary_from_nested_chats"


def register_nested_chats(
    agent: "ConversableAgent",
    /,
    chat_queue: Queue,
    trigger: Trigger,
    reply_func_from_nested_chats: str | Callable[..., Any] = _BY_SUMMARY,
    position: int = 2,
    use_async: bool | None = None,
    **options: Any,
) -> None:
    """Answer whoever matches `trigger` with the last summary of a queue of chats.

    A `message` there may be a function of (this agent, messages, sender, config). The first chat,
    if it has none, opens with the incoming message. A later one that has none is left out.
    `options` are those of `register_reply`.
    """
    reply = reply_func_from_nested_chats
    if reply == _BY_SUMMARY:
        entries_of(chat_queue, agent)
        reply = partial(_summary_of, by_id=bool(use_async))
    elif not callable(reply):
        raise ConfigurationError(
            f"`reply_func_from_nested_chats` must be a function or {_BY_SUMMARY!r}, not {reply!r}."
        )
    if use_async and not all("chat_id" in entry for entry in chat_queue):
        raise ConfigurationError("With `use_async`, each nested chat needs a `chat_id`.")
    agent.register_reply(trigger, partial(reply, chat_queue), position, **options)


async def _summary_of(
    queue: Queue,
    recipient: "ConversableAgent",
    messages: list[Message],
    sender: Agent | None,
    config: Any,
    *,
    by_id: bool,
) -> Outcome:
    entries = []
    for number, entry in enumerate(queue):
        message = entry.get("message")
        if message is None and number == 0 and messages:
            content = messages[-1].get("content")
            message = {"content": content} if isinstance(content, list) else content
        elif callable(message):
            message = await call_back(message, recipient, messages, sender, config)
        if message:
            entries.append({**entry, "message": message})
    if not entries:
        return True, None
    entries = entries_of(entries, recipient)
    if by_id:
        return True, (await a_initiate_chats(entries))[entries[-1]["chat_id"]].summary
    return True, (await in_order(entries))[-1].summary
