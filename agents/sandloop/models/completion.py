"""A reply in the form that programs for AutoGen 0.2 read."""

import time
from typing import TYPE_CHECKING

from .protocol import CreateResult

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletion


def as_completion(result: CreateResult) -> "ChatCompletion":
    """The SDK's object, with `cost` and `cached` added."""
    from openai.types.chat import ChatCompletion

    choice = {"index": 0, "message": result.as_message(), "finish_reason": result.finish_reason}
    counts = result.usage.model_dump(include={"prompt_tokens", "completion_tokens"})
    return ChatCompletion.construct(
        id="sandloop",
        object="chat.completion",
        created=int(time.time()),
        model=result.model,
        choices=[choice],
        usage=counts | {"total_tokens": result.usage.tokens},
        cost=result.usage.cost,
        cached=result.cached,
    )
