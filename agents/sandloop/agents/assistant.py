"""`AssistantAgent`: a model as a participant."""

from collections.abc import Sequence
from pathlib import Path

from ..code_blocks import find_code, up_to_last_code
from ..events import Emit, ModelClientStreamingChunkEvent, ModelReply, TextMessage
from ..models import ChatMessage, ModelClient, StopReply
from .base import BaseChatAgent
from .context import ModelContext, as_chat

DEFAULT_SYSTEM_MESSAGE = Path(__file__).with_suffix(".txt").read_text("utf-8").strip()

_PROSE_BETWEEN_BLOCKS = 200
"""After this much text behind a script, no further block is waited for."""


class AssistantAgent(BaseChatAgent):
    """Replies with a model, and remembers the conversation.

    With `stop_after_code`, a reply ends with its code: what a model writes after that is a guess
    at the result, which costs time and then misleads it.
    """

    def __init__(
        self,
        name: str,
        model_client: ModelClient,
        *,
        system_message: str | None = DEFAULT_SYSTEM_MESSAGE,
        model_context: ModelContext | None = None,
        stop_after_code: bool = False,
    ) -> None:
        super().__init__(name)
        self.model_client = model_client
        self.system_message = system_message
        self.model_context = model_context or ModelContext()
        self._stop_after_code = stop_after_code

    async def respond(self, messages: Sequence[TextMessage], emit: Emit) -> ModelReply:
        context = self.model_context
        for message in messages:
            context.add(message)
        watch = _CodeWatch()

        def on_text(text: str) -> None:
            emit(ModelClientStreamingChunkEvent(source=self.name, content=text))
            if self._stop_after_code and watch.has_moved_on(text):
                raise StopReply

        created = await self.model_client.create(
            self._prompt(), on_text=on_text, temperature=context.temperature
        )
        reply = ModelReply(
            source=self.name,
            content=up_to_last_code(created.content) if self._stop_after_code else created.content,
            finish_reason=created.finish_reason,
            models_usage=created.usage,
        )
        context.add(reply)
        return reply

    def _prompt(self) -> list[ChatMessage]:
        chat = as_chat(self.model_context.messages, self.name)
        if self.system_message:
            chat.insert(0, {"role": "system", "content": self.system_message})
        return chat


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
        blocks = find_code(self._text)
        # A shell command or a saved module is usually the preparation for a script still to come.
        has_script = any(block.language == "python" and not block.file_name for block in blocks)
        return has_script and len(up_to_last_code(self._text)) < fence + 10
