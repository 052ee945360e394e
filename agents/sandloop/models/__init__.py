"""Models: choosing one, opening it, and streaming its replies. Importing this loads no SDK."""

from .choice import HostedModel, LocalModel, ModelChoice, choose_model
from .client import OpenAIChatCompletionClient
from .opening import open_model
from .protocol import (
    ChatMessage,
    CreateResult,
    ModelClient,
    ModelError,
    PromptTooLongError,
    StopReply,
    Usage,
)
from .scripted import ScriptedModel

__all__ = [
    "ChatMessage",
    "CreateResult",
    "HostedModel",
    "LocalModel",
    "ModelChoice",
    "ModelClient",
    "ModelError",
    "OpenAIChatCompletionClient",
    "PromptTooLongError",
    "ScriptedModel",
    "StopReply",
    "Usage",
    "choose_model",
    "open_model",
]
