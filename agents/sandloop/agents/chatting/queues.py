"""Several chats, each of which carries over the summaries of those before it."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

from sandloop_executor.errors import ConfigurationError

from ..errors import ArgumentError, SenderRequired
from ..forms import blocking, invoke
from ..protocols import Agent
from .carryover import as_items
from .events import ChatStartedEvent
from .lifetime import lifetime
from .scene import emit
from .starting import ChatResult, check_keywords

if TYPE_CHECKING:
    from ..conversable import ConversableAgent

Entry = dict[str, Any]
"""The arguments of `initiate_chat`, and its `sender`."""
Queue = Sequence[Mapping[str, Any]]

_EXCLUDED = "finished_chat_indexes_to_exclude_from_carryover"


def entries_of(queue: Queue, sender: Agent | None = None) -> list[Entry]:
    """Checked copies, so that a mistake in the last chat does not wait for the others to run."""
    if not isinstance(queue, Sequence) or not all(isinstance(it, Mapping) for it in queue):
        raise ArgumentError("A chat queue must be a list of dicts, one for each chat.")
    entries = [{**entry, "sender": entry.get("sender") or sender} for entry in queue]
    for number, entry in enumerate(entries, 1):
        check_keywords(entry["sender"], entry.get("message"), entry)
        if entry["sender"] is None:
            raise SenderRequired(f"Chat {number} of the queue needs a `sender`.")
        if entry.get("recipient") is None:
            raise ArgumentError(f"Chat {number} of the queue needs a `recipient`.")
    return entries


async def in_order(chat_queue: Queue) -> list[ChatResult]:
    """Run each chat in turn. Each names its `sender`."""
    results: list[ChatResult] = []
    async with lifetime():
        for entry in entries_of(chat_queue):
            results.append(await _run(entry, enumerate(results)))
    return results


initiate_chats = blocking(in_order)
initiate_chats.__name__ = initiate_chats.__qualname__ = "initiate_chats"


async def a_initiate_chats(chat_queue: Queue) -> dict[Any, ChatResult]:
    """Run each chat as soon as its `prerequisites` have ended. Each names its `chat_id`."""
    entries = _by_id(entries_of(chat_queue))
    tasks: dict[Any, asyncio.Task[ChatResult]] = {}

    async def when_ready(entry: Entry) -> ChatResult:
        earlier = [(it, await tasks[it]) for it in entry.get("prerequisites", ())]
        return await _run(entry, earlier)

    async with lifetime():
        tasks.update((it, asyncio.create_task(when_ready(entry))) for it, entry in entries.items())
        try:
            return dict(zip(tasks, await asyncio.gather(*tasks.values()), strict=True))
        finally:
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)


async def start_in_order(agent: "ConversableAgent", /, chat_queue: Queue) -> list[ChatResult]:
    """Run each chat in turn. This agent starts those that name no `sender`."""
    agent._finished_chats = results = await in_order(entries_of(chat_queue, agent))
    return results


async def start_when_ready(
    agent: "ConversableAgent", /, chat_queue: Queue
) -> dict[Any, ChatResult]:
    """Run each chat as soon as its `prerequisites` have ended. Each names its `chat_id`."""
    agent._finished_chats = results = await a_initiate_chats(entries_of(chat_queue, agent))
    return results


async def _run(entry: Entry, earlier: Iterable[tuple[Any, ChatResult]]) -> ChatResult:
    summaries = [result.summary for key, result in earlier if key not in entry.get(_EXCLUDED, ())]
    arguments: Entry = entry | {"carryover": [*as_items(entry.get("carryover")), *summaries]}
    sender = arguments.pop("sender")
    if not entry.get("silent"):
        emit(ChatStartedEvent(source=sender.name, recipient=entry["recipient"].name))
    result: ChatResult = await invoke(sender, "initiate_chat", **arguments)
    return result


def _by_id(entries: list[Entry]) -> dict[Any, Entry]:
    by_id = {entry.get("chat_id"): entry for entry in entries}
    if None in by_id or len(by_id) != len(entries):
        raise ConfigurationError("Each chat of an async queue needs a `chat_id` of its own.")
    needs = {chat_id: entry.get("prerequisites", ()) for chat_id, entry in by_id.items()}
    try:
        for chat_id in TopologicalSorter(needs).static_order():
            if chat_id not in by_id:
                raise ConfigurationError(f"The prerequisite {chat_id!r} is no chat's `chat_id`.")
    except CycleError as error:
        raise ConfigurationError(f"These chats wait for each other: {error.args[1]}.") from None
    return by_id
