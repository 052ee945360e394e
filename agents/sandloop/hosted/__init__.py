"""`OpenAIAssistantAgent`: an agent whose tools and files are OpenAI's to run and keep."""

from .agent import OpenAIAssistantAgent

__all__ = ["OpenAIAssistantAgent"]
