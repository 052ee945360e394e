"""What an assistant remembers, and how much of that its model is shown."""

from collections.abc import Iterable, Sequence

from sandloop_executor.options import count

from ..events import (
    BaseMessage,
    MultiModalMessage,
    TextMessage,
    ToolCallExecutionEvent,
    ToolCallRequestEvent,
)
from ..models import AssistantMessage, FunctionExecutionResultMessage, ModelClient
from ..models.messages import LLMMessage
from .rendering import Rendering
from .window import CHARACTERS_PER_TOKEN, Prompt, fitted


class ModelContext:
    """All that was said, in order, as a talk between two sides. A subclass may edit `messages`."""

    slides = False
    """Whether a prompt may differ from the last by more than what was added."""

    def __init__(self) -> None:
        self.messages: list[BaseMessage] = []
        self.temperature: float | None = None
        """For the next reply. None leaves it to the model's configuration."""

    def add(self, message: BaseMessage) -> None:
        self.messages.append(message)

    def replace(self, messages: Iterable[BaseMessage] = ()) -> None:
        self.messages, self.temperature = list(messages), None

    async def within(self, room: int) -> Sequence[BaseMessage]:
        """What the model is to be shown, in about `room` characters."""
        return fitted(self.messages, room)

    async def prompt(self, own_name: str, room: int) -> Prompt:
        return Rendering(own_name, False, await self.within(room)).prompt()


class ChatCompletionContext(ModelContext):
    """A talk among several, in which the model is told who said what.

    A subclass chooses what is shown by defining `get_messages`.
    """

    slides = True

    def __init__(self, initial_messages: Iterable[BaseMessage | LLMMessage] | None = None) -> None:
        super().__init__()
        self.replace(map(as_message, initial_messages or ()))

    async def get_messages(self) -> Sequence[BaseMessage]:
        return self.messages

    async def add_message(self, message: BaseMessage | LLMMessage) -> None:
        self.add(as_message(message))

    async def clear(self) -> None:
        self.replace()

    async def within(self, room: int) -> Sequence[BaseMessage]:
        return fitted(_with_whole_calls(await self.get_messages()), room)

    async def prompt(self, own_name: str, room: int) -> Prompt:
        shown = await self.within(room)
        named = any(message.source not in (own_name, "user") for message in shown)
        return Rendering(own_name, named, shown).prompt()


class UnboundedChatCompletionContext(ChatCompletionContext):
    """Everything that fits the model. A turn costs what is sent, however much has been said."""

    slides = False

    def add(self, message: BaseMessage) -> None:
        if message.source == "user":
            self._asked = len(self.messages)
        else:
            self._voices.add(message.source)
        super().add(message)

    def replace(self, messages: Iterable[BaseMessage] = ()) -> None:
        messages = list(messages)
        super().replace()
        self._asked, self._voices, self._whole = 0, set[str](), Rendering("", False)
        for message in messages:
            self.add(message)

    async def within(self, room: int) -> Sequence[BaseMessage]:
        if (shown := await self.get_messages()) is not self.messages:
            return fitted(_with_whole_calls(shown), room)
        return fitted(shown, room, self._asked)

    async def prompt(self, own_name: str, room: int) -> Prompt:
        named = len(self._voices) > (own_name in self._voices)
        if (self._whole.own_name, self._whole.named) != (own_name, named):
            self._whole = Rendering(own_name, named)
        if self._whole.size <= room:
            self._whole.extend(self.messages[self._whole.count :])
        if self._whole.size <= room and await self.get_messages() is self.messages:
            return self._whole.prompt()
        return await super().prompt(own_name, room)


class BufferedChatCompletionContext(ChatCompletionContext):
    """The last `buffer_size` messages."""

    def __init__(
        self, buffer_size: int, initial_messages: Iterable[BaseMessage | LLMMessage] | None = None
    ) -> None:
        super().__init__(initial_messages)
        self._size = count("buffer_size", buffer_size, least=1)

    async def get_messages(self) -> Sequence[BaseMessage]:
        return self.messages[-self._size :]


class HeadAndTailChatCompletionContext(ChatCompletionContext):
    """The first `head_size` and the last `tail_size` messages, and how many lie between."""

    def __init__(
        self,
        head_size: int,
        tail_size: int,
        initial_messages: Iterable[BaseMessage | LLMMessage] | None = None,
    ) -> None:
        super().__init__(initial_messages)
        self._head = count("head_size", head_size, least=1)
        self._tail = count("tail_size", tail_size, least=1)

    async def get_messages(self) -> Sequence[BaseMessage]:
        if (skipped := len(self.messages) - self._head - self._tail) <= 0:
            return self.messages
        gap = TextMessage(source="sandloop", content=f"[Messages left out: {skipped}]")
        return [*self.messages[: self._head], gap, *self.messages[-self._tail :]]


class TokenLimitedChatCompletionContext(UnboundedChatCompletionContext):
    """The task and the newest turns, within `token_limit` or else the model's own window."""

    slides = True

    def __init__(
        self,
        model_client: ModelClient,
        *,
        token_limit: int | None = None,
        initial_messages: Iterable[BaseMessage | LLMMessage] | None = None,
    ) -> None:
        super().__init__(initial_messages)
        tokens = model_client.context_window if token_limit is None else token_limit
        self._tokens = None if tokens is None else count("token_limit", tokens, least=1)

    async def get_messages(self) -> Sequence[BaseMessage]:
        if self._tokens is None:
            return self.messages
        return fitted(self.messages, self._tokens * CHARACTERS_PER_TOKEN, self._asked)


def as_message(given: BaseMessage | LLMMessage, own_name: str | None = None) -> BaseMessage:
    """An `AssistantMessage` is its `source`'s, unless `own_name` is given."""
    if isinstance(given, BaseMessage):
        return given
    if isinstance(given, FunctionExecutionResultMessage):
        return ToolCallExecutionEvent(source=own_name or "user", content=given.content)
    fields = vars(given)
    source, content = fields.get("source", "user"), fields["content"]
    if isinstance(given, AssistantMessage):
        source = own_name or source
        if not isinstance(content, str):
            return ToolCallRequestEvent(source=source, content=content, thought=given.thought or "")
    kind = TextMessage if isinstance(content, str) else MultiModalMessage
    return kind(source=source, content=content)


def _with_whole_calls(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Without the calls that have lost their results, and the results that have lost theirs."""
    kept: list[BaseMessage] = []
    for before, message in zip([None, *messages], messages, strict=False):
        if isinstance(message, ToolCallExecutionEvent):
            kept += [before, message] if isinstance(before, ToolCallRequestEvent) else []
        elif not isinstance(message, ToolCallRequestEvent):
            kept.append(message)
    return kept
