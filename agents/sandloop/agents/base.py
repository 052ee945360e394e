"""`BaseChatAgent`: what every agent is."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from sandloop_executor.errors import ConfigurationError

from ..cancellation import CancellationToken, cancellable
from ..conversation import CaughtUp, last, stream
from ..events import BaseChatMessage, BaseMessage, Emit, Event, StopMessage
from .member import Member


@dataclass(frozen=True, slots=True, kw_only=True)
class Response:
    """An agent's reply, and the steps that led to it."""

    chat_message: BaseChatMessage
    inner_messages: Sequence[BaseMessage] | None = None


class BaseChatAgent(Member):
    """An agent of your own defines one of `respond`, `on_messages` and `on_messages_stream`.

    Each is given only what is new, so an agent keeps its own memory. If it has any, it also
    defines `on_reset`, `save_state` and `load_state`.
    """

    def __init__(self, name: str, description: str = "") -> None:
        super().__init__(name, description)
        if not any(map(self._defines, ("respond", "on_messages", "on_messages_stream"))):
            raise TypeError(f"{type(self).__name__} must define `on_messages` or `respond`.")

    async def respond(
        self, messages: Sequence[BaseChatMessage], emit: Emit
    ) -> BaseChatMessage | None:
        """Take a turn. `messages` are what the others have said since this agent's last."""
        return await self._respond_by_stream(messages, emit)

    async def on_messages(
        self,
        messages: Sequence[BaseChatMessage],
        cancellation_token: CancellationToken | None = None,
    ) -> Response:
        return await last(self._stream_of_response(messages, cancellation_token))

    async def on_messages_stream(
        self,
        messages: Sequence[BaseChatMessage],
        cancellation_token: CancellationToken | None = None,
    ) -> AsyncGenerator[Event | Response, None]:
        """The turn's events, and then its `Response`."""
        if self._defines("on_messages"):
            response = await self.on_messages(messages, cancellation_token or CancellationToken())
            for event in getattr(response, "inner_messages", None) or ():
                yield event
            yield response
        else:
            async with aclosing(self._stream_of_response(messages, cancellation_token)) as items:
                async for item in items:
                    yield item

    async def take_turn(
        self, messages: Sequence[BaseChatMessage], emit: Emit
    ) -> BaseChatMessage | None:
        # A subclass of a built-in agent may wrap `on_messages` around the `respond` it inherits.
        if self._defines("on_messages") or self._defines("on_messages_stream"):
            return await self._respond_by_stream(messages, emit)
        return await self.respond(messages, emit)

    async def close(self) -> None:
        """Release what the agent has opened itself."""
        await self.on_run_end()

    async def _work(
        self, task: Sequence[BaseChatMessage], show_task: bool, emit: Emit, caught_up: CaughtUp
    ) -> None:
        try:
            for message in task if show_task else ():
                emit(message)
            await caught_up()
            if reply := await self.take_turn(task, emit):
                emit(reply)
        finally:
            await self.on_run_end()

    def _defines(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(BaseChatAgent, method)

    async def _respond_by_stream(
        self, messages: Sequence[BaseChatMessage], emit: Emit
    ) -> BaseChatMessage:
        token, reply = CancellationToken(), None
        try:
            async with aclosing(self.on_messages_stream(messages, token)) as items:
                async for item in items:
                    if isinstance(item, Event):
                        emit(item)
                    else:
                        reply = getattr(item, "chat_message", None)
        except asyncio.CancelledError:
            token.cancel()
            raise
        if not isinstance(reply, BaseChatMessage):
            raise ConfigurationError(
                f"{self.name} gave no reply. Its `on_messages` must return "
                "`Response(chat_message=...)`, with a message such as a TextMessage."
            )
        return reply

    def _stream_of_response(
        self, messages: Sequence[BaseChatMessage], token: CancellationToken | None
    ) -> AsyncGenerator[Event | Response, None]:
        async def work(show: Emit) -> Response:
            inner: list[BaseMessage] = []

            def emit(event: Event) -> None:
                if isinstance(event, BaseMessage) and not event.is_detail:
                    inner.append(event)
                show(event)

            reply = await cancellable(self.respond(messages, emit), token)
            silence = StopMessage(source=self.name, content=f"{self.name} had nothing to say.")
            return Response(chat_message=reply or silence, inner_messages=inner)

        return stream(work)
