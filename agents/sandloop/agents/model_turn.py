"""A turn taken by a model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypedDict

from ..code_blocks import find_code, up_to_last_code
from ..events import BaseChatMessage, Emit, ModelClientStreamingChunkEvent, ModelReply
from ..models import ChatMessage, CreateResult, ModelClient, PromptTooLongError, StopReply, Usage
from .context import ModelContext, as_chat
from .window import Window, fitted

DEFAULT_SYSTEM_MESSAGE = Path(__file__).with_name("assistant.txt").read_text("utf-8").strip()

_PROSE_BETWEEN_BLOCKS = 200
"""After this much text behind a script, no further block is waited for."""
_PROSE_BEFORE_AN_ANSWER = 600
"""Code that comes after more than this may be a draft, in reasoning that is not marked as such."""


class ModelTurnOptions(TypedDict, total=False):
    """The keyword arguments of `ModelTurn`, which `AssistantAgent` passes on."""

    system_message: str | None
    examples: Sequence[ChatMessage]
    model_context: ModelContext | None
    stop_after_code: bool


class ModelTurn:
    """Replies with a model, and remembers the conversation.

    `examples` are turns that go before the conversation, for as long as there is room for them.
    With `stop_after_code`, a reply ends with its code: what a model writes after that is a guess
    at the result, which costs time and then misleads it.
    """

    def __init__(
        self,
        name: str,
        model_client: ModelClient,
        *,
        system_message: str | None = DEFAULT_SYSTEM_MESSAGE,
        examples: Sequence[ChatMessage] = (),
        model_context: ModelContext | None = None,
        stop_after_code: bool = False,
    ) -> None:
        self.name = name
        self.model_client = model_client
        self.system_message = system_message
        self.model_context = model_context or ModelContext()
        self._examples = examples
        self._stop_after_code = stop_after_code
        self._window = Window(model_client.context_window)

    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> ModelReply:
        context = self.model_context
        for message in messages:
            context.add(message)
        created = await self._create(emit)
        reply = ModelReply(
            source=self.name,
            content=up_to_last_code(created.content) if self._stop_after_code else created.content,
            finish_reason=created.finish_reason,
            models_usage=created.usage,
        )
        context.add(reply)
        return reply

    async def _create(self, emit: Emit) -> CreateResult:
        """Ask, and ask again with less for as long as the prompt turns out not to fit."""
        spent: list[Usage] = []
        while True:
            prompt = self._prompt()
            size = _size(prompt)
            try:
                created = await self.model_client.create(
                    prompt, on_text=self._listener(emit), temperature=self.model_context.temperature
                )
            except PromptTooLongError:
                if not self._window.refused(size):
                    raise
            else:
                spent.append(created.usage)
                if len(spent) > 1 or not self._window.was_cut(size, created.usage):
                    return created.model_copy(update={"usage": Usage.total(spent)})

    def _listener(self, emit: Emit) -> Callable[[str], None]:
        watch = _CodeWatch()

        def on_text(text: str) -> None:
            emit(ModelClientStreamingChunkEvent(source=self.name, content=text))
            if self._stop_after_code and watch.has_moved_on(text):
                raise StopReply

        return on_text

    def _prompt(self) -> list[ChatMessage]:
        room = self._window.room - len(self.system_message or "")
        chat = as_chat(fitted(self.model_context.messages, room), self.name)
        if _size([*self._examples, *chat]) <= room:
            chat[:0] = self._examples
        if self.system_message:
            chat.insert(0, {"role": "system", "content": self.system_message})
        return chat


def _size(chat: Sequence[ChatMessage]) -> int:
    return sum(len(turn["content"]) for turn in chat)


class _CodeWatch:
    """Follows a reply as it streams, parsing it only once for each fence."""

    def __init__(self) -> None:
        self._text = ""
        self._judged_fence = -1

    def has_moved_on(self, piece: str) -> bool:
        self._text += piece
        fence = self._text.rfind("```")
        if fence == self._judged_fence or len(self._text) - fence < _PROSE_BETWEEN_BLOCKS:
            return False
        self._judged_fence = fence
        if self._text.find("```") > _PROSE_BEFORE_AN_ANSWER:
            return False
        blocks = find_code(self._text)
        # A shell command or a saved module is usually the preparation for a script still to come.
        has_script = any(block.language == "python" and not block.file_name for block in blocks)
        return has_script and len(up_to_last_code(self._text)) < fence + 10
