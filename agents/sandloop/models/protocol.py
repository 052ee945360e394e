"""What the rest of Sandloop knows about a model."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, Protocol, TypedDict

from pydantic import BaseModel

from sandloop_executor.errors import SandloopError


class ModelError(SandloopError):
    """A model could not be started or reached, or did not finish its reply."""


class PromptTooLongError(ModelError):
    """The conversation does not fit the model's context."""


class StopReply(Exception):
    """Raised by an `on_text` listener that has read enough. The reply ends with that piece."""


class ChatMessage(TypedDict):
    """One turn of a conversation, as the model sees it."""

    role: Literal["system", "user", "assistant"]
    content: str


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
    ) -> CreateResult:
        """Get the next reply. Cancelling the call stops the generation.

        Args:
            messages: The conversation so far.
            on_text: Gets each piece of the content as it arrives, and may raise `StopReply`.
            temperature: A wish, dropped if the model refuses it.

        Raises:
            ConfigurationError: The key, the model name, the URL or a parameter is wrong.
            ModelError: The server failed, or the reply broke off.
        """

    async def close(self) -> None:
        """Release the client's connections."""
