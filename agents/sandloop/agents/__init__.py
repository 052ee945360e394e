"""Agents: the participants of a conversation."""

from .assistant import AssistantAgent
from .base import BaseChatAgent
from .code_executor import CodeExecutorAgent
from .conversable import ConversableAgent
from .user_proxy import UserProxyAgent

__all__ = [
    "AssistantAgent",
    "BaseChatAgent",
    "CodeExecutorAgent",
    "ConversableAgent",
    "UserProxyAgent",
]
