"""A turn taken by a person."""

import asyncio
import inspect
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from sandloop_executor.errors import ConfigurationError

from ..cancellation import CancellationToken
from ..events import BaseChatMessage, Emit, HandoffMessage, TextMessage, UserInputRequestedEvent
from ..state import Stateful
from .declining import MARK, is_refusal
from .waiting import call_person

UserInputFunc = Callable[..., str | Awaitable[str]]
"""Plain or async. It takes the prompt, and if it has a second parameter a `CancellationToken`."""


class UserTurn(Stateful):
    """Asks for input, by default on the terminal. It remembers nothing.

    Someone who is handed the conversation hands it back. With nobody there, which `input_func`
    says by raising EOFError, there is no reply, and so the run ends.
    """

    produced_message_types: Sequence[type[BaseChatMessage]] = (TextMessage, HandoffMessage)

    def __init__(self, name: str, input_func: UserInputFunc | None = None) -> None:
        if not (input_func is None or callable(input_func)):
            raise ConfigurationError(f"`input_func` must be a function, not {input_func!r}.")
        self.name, self._input_func = name, input_func
        self._takes_token = bool(input_func and _takes_token(input_func))

    async def respond(
        self, messages: Sequence[BaseChatMessage], emit: Emit
    ) -> TextMessage | HandoffMessage | None:
        latest = messages[-1] if messages else None
        is_handed = isinstance(latest, HandoffMessage) and latest.target == self.name
        sender = latest.source if latest and is_handed else None
        prompt = f"Your reply to {sender}: " if sender else "Your reply: "
        emit(
            UserInputRequestedEvent(source=self.name, prompt=prompt, request_id=os.urandom(8).hex())
        )
        try:
            answer = await self.ask(prompt)
        except EOFError:
            return None
        mark = MARK if is_refusal(answer) else {}
        if sender:
            return HandoffMessage(source=self.name, content=answer, target=sender, metadata=mark)
        return TextMessage(source=self.name, content=answer, metadata=mark)

    def reset(self) -> None:
        """There is nothing to forget."""

    async def ask(self, prompt: str) -> str:
        """Raises EOFError if nobody is there."""
        token = CancellationToken()
        await asyncio.sleep(0)  # A reader of the stream shows what is being answered first.
        try:
            answer = await call_person(
                self._input_func or input, prompt, *[token] * self._takes_token
            )
        except asyncio.CancelledError:
            token.cancel()
            raise
        if not isinstance(answer, str):
            raise ConfigurationError(f"`input_func` must return text, not {answer!r:.80}.")
        return answer


def _takes_token(input_func: UserInputFunc) -> bool:
    with suppress(TypeError, ValueError):
        _, second, *_ = inspect.signature(input_func).parameters.values()
        is_positional = second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
        return is_positional and (second.default is second.empty or "token" in second.name)
    return False
