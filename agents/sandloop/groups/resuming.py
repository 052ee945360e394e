"""Giving a group the messages of an earlier chat."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from sandloop_executor.bridge import call_back
from sandloop_executor.errors import ConfigurationError

from ..agents.chatting.chat import pass_on
from ..agents.chatting.messages import as_stored
from ..agents.chatting.scene import emit
from ..agents.chatting.visiting import as_chatter
from ..agents.protocols import Agent, Message
from ..events import NoticeEvent

if TYPE_CHECKING:
    from .manager import GroupChatManager


async def resume(
    manager: "GroupChatManager",
    /,
    messages: list[Message] | str,
    remove_termination_string: str | Callable[[str], str] | None = None,
    silent: bool | None = False,
) -> tuple[Agent, Message]:
    """Load all messages but the last, which is returned with its speaker.

    Go on with `speaker.initiate_chat(manager, message=last, clear_history=False)`.
    """
    group = manager.groupchat
    loaded = from_string(messages if isinstance(messages, str) else to_string(messages))
    speakers = [_speaker_of(message, n, manager) for n, message in enumerate(loaded)]
    manager._prepare_chat(manager, clear_history=True)
    for message, speaker in zip(loaded[:-1], speakers, strict=False):
        for member in map(as_chatter, group.agents):
            sender, recipient = (member, manager) if member is speaker else (manager, member)
            await pass_on(sender, message, recipient, False, silent=True)
        if speaker is manager:
            group.messages.append(message)
        else:
            group.append(message, speaker)
    last, remove = loaded[-1], remove_termination_string
    if remove and isinstance(text := last.get("content"), str):
        last["content"] = (
            await call_back(remove, text) if callable(remove) else text.replace(remove, "")
        )
    if not silent:
        notice = f"Loaded {len(loaded)} messages. The last speaker was {speakers[-1].name}."
        emit(NoticeEvent(source=manager.name, content=notice))
    return speakers[-1], last


def to_string(messages: list[Message]) -> str:
    return json.dumps(messages)


def from_string(message_string: str) -> list[Message]:
    try:
        messages = json.loads(message_string.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise ConfigurationError(f"The saved messages are not valid JSON: {error}.") from None
    if not (messages and isinstance(messages, list) and all(type(it) is dict for it in messages)):
        raise ConfigurationError("The saved messages must be a list of one or more dicts.")
    return messages


def _speaker_of(message: Message, position: int, manager: "GroupChatManager") -> Agent:
    """The manager stands in for whoever opened the chat from outside."""
    group, name = manager.groupchat, message.get("name")
    as_stored(message, "user", f"position {position + 1} of the saved messages")
    if member := group.agent_by_name(name or ""):
        return as_chatter(member)
    is_outsider = name in (None, manager.name, group.admin_name) or position == 0
    if is_outsider or message.get("role") == "function":
        return manager
    raise ConfigurationError(
        f"Saved message {position + 1} is from {name!r}, who is not among {group.agent_names}."
    )
