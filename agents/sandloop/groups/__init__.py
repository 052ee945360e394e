"""Group chats: several agents, and a manager who passes each message on and picks the speaker."""

from .group_chat import GroupChat
from .manager import GroupChatManager

__all__ = ["GroupChat", "GroupChatManager"]
