"""What the rest of Sandloop knows about a model."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, Protocol, Self, TypedDict

from pydantic import BaseModel

from sandloop_executor.errors import SandloopError


class ModelError(SandloopError):
    """A model could not be started or reached, or did not finish its reply."""


class PromptTooLongError(ModelError):
    """The conversation does not fit the model's context."""


class ContentFilterError(ModelError):
    """The provider's content filter refused the prompt."""


class ModelTimeoutError(ModelError, TimeoutError):
    """The server stayed silent for longer than `timeout`."""


class StopReply(Exception):
    """Raised by an `on_text` listener that has read enough. The reply ends with that piece."""


ContentPart = dict[str, Any]
"""`{"type": "text", "text": ...}` or `{"type": "image_url", "image_url": {"url": ...}}`."""

ToolSchema = Mapping[str, Any]
"""`{"type": "function", "function": {name, description, parameters}}`, or its inner part."""

JsonOutput = bool | type[BaseModel] | Mapping[str, Any] | None
"""True for any JSON object; a pydantic model or a JSON schema for one of that shape."""


class ChatMessage(TypedDict):
    """One turn of a conversation, in OpenAI's form. A client makes it valid for its server."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str | list[ContentPart] | None
    name: NotRequired[str]
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]


def text_of(message: Mapping[str, Any]) -> str:
    """A message's content, without its pictures."""
    content = message.get("content") or ""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return str(content)


@dataclass(frozen=True, slots=True)
class FunctionCall:
    """A model's request to run a tool."""

    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, so perhaps broken."""

    @classmethod
    def of(cls, name: str, /, **arguments: object) -> Self:
        """A call for a script. The model that gives it fills in its id."""
        return cls("", name, json.dumps(arguments))

    @classmethod
    def from_tool_call(cls, call: Mapping[str, Any]) -> Self:
        function = call.get("function") or {}
        arguments = function.get("arguments") or ""
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return cls(call.get("id") or "", function.get("name") or "", text)

    def as_tool_call(self) -> dict[str, Any]:
        """An item of a message's `tool_calls`."""
        function = {"name": self.name, "arguments": self.arguments}
        return {"id": self.id, "type": "function", "function": function}


@dataclass(frozen=True, slots=True)
class FunctionExecutionResult:
    """What came of a `FunctionCall`."""

    content: str
    name: str
    call_id: str
    is_error: bool = False

    def as_message(self) -> ChatMessage:
        return {"role": "tool", "tool_call_id": self.call_id, "content": self.content}


class Usage(BaseModel, frozen=True):
    """Tokens spent. `estimated` says that some were counted here rather than by the server."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated: bool = False
    cost: float | None = None
    """In US dollars. None if the model has no known price."""

    @classmethod
    def total(cls, usages: Iterable["Usage | None"]) -> "Usage":
        return sum(filter(None, usages), cls(cost=0))

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def in_words(self, turns: int) -> str:
        cost = "cost unknown" if self.cost is None else f"${self.cost:.4f}" if self.cost else "free"
        tokens = f"{'about ' * self.estimated}{self.tokens:,} tokens"
        return f"{turns} turn{'s' * (turns != 1)}, {tokens}, {cost}"

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            completion_tokens=self.completion_tokens + other.completion_tokens,
            estimated=self.estimated or other.estimated,
            cost=None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


class CreateResult(BaseModel, frozen=True):
    """A model's reply. Its reasoning is in `thought` and never in `content`."""

    content: str
    finish_reason: str
    usage: Usage
    thought: str | None = None
    tool_calls: list[FunctionCall] = []
    cached: bool = False
    """It came from the cache, so `usage` is what it cost the first time."""
    model: str | None = None
    """Who answered."""

    def as_message(self) -> ChatMessage:
        message: ChatMessage = {"role": "assistant", "content": self.content}
        if self.tool_calls:
            message["tool_calls"] = [call.as_tool_call() for call in self.tool_calls]
        return message


class ModelClient(Protocol):
    """A chat model."""

    model: str
    context_window: int | None
    """In tokens, if it is known."""

    async def create(
        self,
        messages: Sequence[ChatMessage],
        *,
        on_text: Callable[[str], None] | None = None,
        temperature: float | None = None,
        tools: Sequence[ToolSchema] = (),
        json_output: JsonOutput = None,
    ) -> CreateResult:
        """Get the next reply. Cancelling the call stops the generation.

        Args:
            messages: The conversation so far.
            on_text: Gets each piece of the content as it arrives, and may raise `StopReply`.
            temperature: A wish, dropped if the model refuses it.
            tools: What the model may call. Passed only when there are some.
            json_output: Asks for JSON as the content. Passed only when wanted.

        Raises:
            ConfigurationError: The key, the model name, the URL or a parameter is wrong.
            ModelError: The server failed, or the reply broke off.
        """

    async def close(self) -> None:
        """Release the client's connections."""
