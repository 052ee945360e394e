"""Models: choosing one, opening it, and streaming its replies. Importing this loads no SDK."""

from .choice import HostedModel, LocalModel, ModelChoice, choose_model
from .client import OpenAIChatCompletionClient
from .image import Image, as_parts
from .opening import open_model
from .protocol import (
    ChatMessage,
    ContentFilterError,
    CreateResult,
    FunctionCall,
    FunctionExecutionResult,
    JsonOutput,
    ModelClient,
    ModelError,
    ModelTimeoutError,
    PromptTooLongError,
    StopReply,
    ToolSchema,
    Usage,
    text_of,
)
from .scripted import ScriptedModel

__all__ = [
    "ChatMessage",
    "ContentFilterError",
    "CreateResult",
    "FunctionCall",
    "FunctionExecutionResult",
    "HostedModel",
    "Image",
    "JsonOutput",
    "LocalModel",
    "ModelChoice",
    "ModelClient",
    "ModelError",
    "ModelTimeoutError",
    "OpenAIChatCompletionClient",
    "PromptTooLongError",
    "ScriptedModel",
    "StopReply",
    "ToolSchema",
    "Usage",
    "as_parts",
    "choose_model",
    "open_model",
    "text_of",
]
