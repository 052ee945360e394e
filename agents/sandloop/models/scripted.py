"""`ScriptedModel`: a model for tests."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from .protocol import ChatMessage, CreateResult, ModelError, StopReply, Usage

ScriptedReply = str | CreateResult | Callable[[Sequence[ChatMessage]], str]


class ScriptedModel:
    """Gives these replies in order, and keeps each prompt in `requests`.

    A reply is text, a function from the prompt to text, or a whole `CreateResult`. Text streams a
    word at a time, and each word counts as a token. Running out of replies is a `ModelError`.
    """

    model = "scripted"
    context_window: int | None = None

    def __init__(self, replies: Iterable[ScriptedReply]) -> None:
        self.requests: list[list[ChatMessage]] = []
        self._replies = iter([replies] if isinstance(replies, str) else replies)

    async def create(
        self,
        messages: Sequence[ChatMessage],
        *,
        on_text: Callable[[str], None] | None = None,
        temperature: float | None = None,
    ) -> CreateResult:
        self.requests.append(list(messages))
        reply = next(self._replies, None)
        if reply is None:
            raise ModelError(f"The scripted model has no reply for request {len(self.requests)}.")
        if isinstance(reply, CreateResult):
            return reply
        words = []
        with suppress(StopReply):
            for word in re.findall(r"\s*\S+|\s+", reply(messages) if callable(reply) else reply):
                words.append(word)
                if on_text:
                    on_text(word)
        read = sum(len(message["content"].split()) for message in messages)
        usage = Usage(prompt_tokens=read, completion_tokens=len(words), cost=0)
        return CreateResult(content="".join(words), finish_reason="stop", usage=usage)

    async def close(self) -> None:
        """There is nothing to release."""
