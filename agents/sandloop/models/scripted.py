"""`ScriptedModel`: a model for tests."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from .protocol import (
    ChatMessage,
    CreateResult,
    FunctionCall,
    JsonOutput,
    ModelError,
    StopReply,
    ToolSchema,
    Usage,
    text_of,
)

Answer = str | FunctionCall | list[FunctionCall] | CreateResult
ScriptedReply = Answer | Callable[[Sequence[ChatMessage]], Answer]


class ScriptedModel:
    """Gives these replies in order. Keeps each prompt in `requests`, and its tools in `tools`.

    A reply is text, a `FunctionCall` or a list of them, a whole `CreateResult`, or a function from
    the prompt to any of those. Text streams a word at a time, and each word counts as a token.
    Running out of replies is a `ModelError`.
    """

    model = "scripted"
    context_window: int | None = None

    def __init__(self, replies: Iterable[ScriptedReply]) -> None:
        self.requests: list[list[ChatMessage]] = []
        self.tools: list[list[ToolSchema]] = []
        self._replies = iter([replies] if isinstance(replies, str) else replies)

    async def create(
        self,
        messages: Sequence[ChatMessage],
        *,
        on_text: Callable[[str], None] | None = None,
        temperature: float | None = None,
        tools: Sequence[ToolSchema] = (),
        json_output: JsonOutput = None,
    ) -> CreateResult:
        self.requests.append(list(messages))
        self.tools.append(list(tools))
        reply = next(self._replies, None)
        if reply is None:
            raise ModelError(f"The scripted model has no reply for request {len(self.requests)}.")
        answer = reply(messages) if callable(reply) else reply
        if isinstance(answer, CreateResult):
            return answer
        words = _spoken(answer, on_text) if isinstance(answer, str) else []
        calls = [] if isinstance(answer, str) else answer if isinstance(answer, list) else [answer]
        read = sum(len(text_of(message).split()) for message in messages)
        return CreateResult(
            content="".join(words),
            finish_reason="tool_calls" if calls else "stop",
            usage=Usage(prompt_tokens=read, completion_tokens=len(words) + len(calls), cost=0),
            tool_calls=[
                replace(call, id=call.id or f"call_{len(messages)}_{n}")
                for n, call in enumerate(calls)
            ],
            model=self.model,
        )

    async def close(self) -> None:
        """There is nothing to release."""


def _spoken(text: str, on_text: Callable[[str], None] | None) -> list[str]:
    words = []
    with suppress(StopReply):
        for word in re.findall(r"\s*\S+|\s+", text):
            words.append(word)
            if on_text:
                on_text(word)
    return words
