"""Agents: the participants of a conversation."""

from .assistant import AssistantAgent
from .base import BaseChatAgent
from .code_executor import CodeExecutorAgent

__all__ = ["AssistantAgent", "BaseChatAgent", "CodeExecutorAgent"]
