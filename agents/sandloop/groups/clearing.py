"""`enable_clear_history`: a person types "clear history [NAME] [MESSAGES TO KEEP]"."""

import re
from typing import TYPE_CHECKING

from ..agents.chatting.history import newest
from ..agents.chatting.scene import emit
from ..agents.protocols import Message
from ..events import NoticeEvent

if TYPE_CHECKING:
    from .manager import GroupChatManager


def clear_on_request(reply: Message, manager: "GroupChatManager") -> Message:
    """The reply without the request."""
    group = manager.groupchat
    names = "|".join(map(re.escape, sorted(group.agent_names, key=len, reverse=True)))
    pattern = rf"(?i:\bclear history\b)(?: +(?P<name>{names})(?!\w))?(?: +(?P<keep>\d+)\b)?\.? *"
    if not (request := re.search(pattern, reply["content"])):
        return reply
    # The results that this reply holds would be left without their calls.
    keep = max(int(request["keep"] or 0), "tool_responses" in reply)
    for member in group.agents:
        if request["name"] in (None, member.name) and hasattr(member, "clear_history"):
            member.clear_history(nr_messages_to_preserve=keep)
    if not request["name"]:
        group.messages[:] = newest(group.messages, keep)
    whose = request["name"] or "every member"
    emit(NoticeEvent(source=manager.name, content=f"Cleared the history of {whose}."))
    return reply | {"content": re.sub(pattern, "", reply["content"], count=1).strip()}
