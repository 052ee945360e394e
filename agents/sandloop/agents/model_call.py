"""Asking a model about a conversation."""

from collections.abc import Callable, Sequence
from typing import Any

from ..events import Emit, ModelClientStreamingChunkEvent
from ..models import ChatMessage, CreateResult, ModelClient, StopReply, text_of
from .code_watch import CodeWatch
from .context import ModelContext
from .rendering import unlabelled
from .window import Prompt, Window


class ModelCaller:
    """Puts as much of `context` to the model as it takes, and emits the reply as it comes.

    `ModelTurn` says what the options mean.
    """

    def __init__(
        self,
        name: str,
        client: ModelClient,
        context: ModelContext,
        *,
        examples: Sequence[ChatMessage] = (),
        stream: bool | None = False,
        stop_after_code: bool = False,
    ) -> None:
        self._name, self._client, self._context = name, client, context
        self._examples, self._stream, self._stop_after_code = examples, stream, stop_after_code
        self._window = Window(client.context_window, grow=not context.slides)

    async def ask(
        self,
        emit: Emit,
        system: str | None = None,
        then: Sequence[ChatMessage] = (),
        reserved: int = 0,
        **options: Any,
    ) -> CreateResult:
        """`then` are turns to end the prompt with. `options` take `reserved` characters of it."""
        options.setdefault("temperature", self._context.temperature)
        fixed = reserved + len(system or "") + _size(then)

        async def prompt_within(room: int) -> Prompt:
            chat, size = await self._context.prompt(self._name, room - fixed)
            if self._examples and fixed + size + _size(self._examples) <= room:
                chat[:0] = self._examples
                size += _size(self._examples)
            if system:
                chat.insert(0, {"role": "system", "content": system})
            chat += then
            return Prompt(chat, fixed + size)

        async def send(chat: list[ChatMessage]) -> CreateResult:
            created = await self._client.create(chat, on_text=self._listener(emit), **options)
            said = unlabelled(created.content, self._name, chat)
            return (
                created if said == created.content else created.model_copy(update={"content": said})
            )

        return await self._window.ask(prompt_within, send)

    def _listener(self, emit: Emit) -> Callable[[str], None]:
        watch, show = CodeWatch(), pieces(self._name, emit, bool(self._stream))

        def on_text(text: str) -> None:
            if self._stream is not False:
                show(text)
            if self._stop_after_code and watch.has_moved_on(text):
                raise StopReply

        return on_text


def pieces(source: str, emit: Emit, requested: bool = True) -> Callable[[str], None]:
    """Emits the text of one reply as it comes."""
    is_first = True

    def show(text: str) -> None:
        nonlocal is_first
        piece = ModelClientStreamingChunkEvent
        emit(piece(source=source, content=text, requested=requested, is_first=is_first))
        is_first = False

    return show


def _size(chat: Sequence[ChatMessage]) -> int:
    return sum(len(text_of(turn)) for turn in chat)
