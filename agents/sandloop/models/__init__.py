"""Models: choosing one, opening it, and streaming its replies. Importing this loads no SDK."""

from .cache import Cache, using_cache
from .choice import HostedModel, LocalModel, ModelChoice, choose_model
from .client import OpenAIChatCompletionClient
from .config_list import config_list_from_json, filter_config
from .configured import ConfiguredClient
from .image import Image, as_parts
from .messages import (
    AssistantMessage,
    FunctionExecutionResultMessage,
    LLMMessage,
    SystemMessage,
    UserMessage,
)
from .metering import usage_summary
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
from .wrapper import OpenAIWrapper

__all__ = [
    "AssistantMessage",
    "Cache",
    "ChatMessage",
    "ConfiguredClient",
    "ContentFilterError",
    "CreateResult",
    "FunctionCall",
    "FunctionExecutionResult",
    "FunctionExecutionResultMessage",
    "HostedModel",
    "Image",
    "JsonOutput",
    "LLMMessage",
    "LocalModel",
    "ModelChoice",
    "ModelClient",
    "ModelError",
    "ModelTimeoutError",
    "OpenAIChatCompletionClient",
    "OpenAIWrapper",
    "PromptTooLongError",
    "ScriptedModel",
    "StopReply",
    "SystemMessage",
    "ToolSchema",
    "Usage",
    "UserMessage",
    "as_parts",
    "choose_model",
    "config_list_from_json",
    "filter_config",
    "open_model",
    "text_of",
    "usage_summary",
    "using_cache",
]
