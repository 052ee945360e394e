"""A turn taken by a model."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypedDict, TypeVar, Unpack

from pydantic import BaseModel, ValidationError

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count, unknown

from ..code_blocks import up_to_last_code
from ..events import (
    BaseChatMessage,
    BaseMessage,
    Emit,
    HandoffMessage,
    ModelReply,
    StructuredMessage,
    TextMessage,
    ThoughtEvent,
    ToolCallExecutionEvent,
    ToolCallRequestEvent,
    ToolCallSummaryMessage,
    UsageEvent,
)
from ..models import ChatMessage, CreateResult, FunctionExecutionResult, ModelClient, ModelError
from ..prompting import Prompts
from ..state import Log, Saved, State, Stateful, stamped
from .context import ModelContext, UnboundedChatCompletionContext, as_message
from .handoff import Handoff
from .memories import Memory, recall
from .model_call import ModelCaller
from .toolbox import SummaryFormatter, Tool, Toolbox

M = TypeVar("M", bound=BaseMessage)

prompt = Prompts(__file__)

DEFAULT_SYSTEM_MESSAGE = prompt("assistant")
_INTERRUPTED = "Error: The call was interrupted, and may or may not have taken effect."
_ATTEMPTS_AT_A_SHAPE = 3


class ShapeError(ModelError):
    """A model kept replying in another shape than the one that was asked for."""


class ModelTurnOptions(TypedDict, total=False):
    """The keyword arguments of `ModelTurn`, which `AssistantAgent` passes on."""

    system_message: str | None
    """By default it asks for Python, or with tools, handoffs or an output type for those."""
    examples: Sequence[ChatMessage]
    """Turns that go before the conversation, for as long as there is room for them."""
    model_context: ModelContext | None
    memory: Sequence[Memory] | None
    """What these give at each turn follows the system message, and is not remembered."""
    model_client_stream: bool | None
    """Whether to emit a reply's pieces. If it is not given, only a team leaves them out."""
    stop_after_code: bool
    """What a model writes after its code is a guess at the result, which then misleads it."""
    tools: Iterable[Tool] | None
    handoffs: Iterable[Handoff | str] | None
    max_tool_iterations: int
    reflect_on_tool_use: bool | None
    """Whether the model words the results of its calls. By default, only for an output type."""
    tool_call_summary_format: str
    tool_call_summary_formatter: SummaryFormatter | None
    output_content_type: type[BaseModel] | None
    output_content_type_format: str | None
    metadata: Mapping[str, str] | None
    """Put on each reply."""


class ModelTurn(Stateful):
    """Replies with a model, runs the tools that it calls, and remembers the conversation."""

    state_type = "AssistantAgentState"

    def __init__(
        self, name: str, model_client: ModelClient, **options: Unpack[ModelTurnOptions]
    ) -> None:
        for option in options.keys() - ModelTurnOptions.__annotations__.keys():
            raise ConfigurationError(unknown("option", option, ModelTurnOptions.__annotations__))
        self.name, self.model_client, self._options = name, model_client, options
        self.model_context = options.get("model_context") or UnboundedChatCompletionContext()
        self._toolbox = Toolbox(
            options.get("tools") or (),
            options.get("handoffs") or (),
            options.get("tool_call_summary_format", "{result}"),
            options.get("tool_call_summary_formatter"),
        )
        self._rounds = count("max_tool_iterations", options.get("max_tool_iterations", 1), least=1)
        self._shape = options.get("output_content_type")
        self._structured = _structured(self._shape) if self._shape else None
        reflects = options.get("reflect_on_tool_use")
        self._reflects = bool(self._shape) if reflects is None else reflects
        is_coder = not (self._toolbox.schemas or self._shape)
        default = DEFAULT_SYSTEM_MESSAGE if is_coder else prompt("tool_user")
        self.system_message = options.get("system_message", default)
        self._caller = ModelCaller(
            name,
            model_client,
            self.model_context,
            examples=options.get("examples", ()),
            stream=options.get("model_client_stream"),
            stop_after_code=options.get("stop_after_code", False),
        )
        self._memories, self._recalled = _checked(options.get("memory") or ()), ""
        self._unanswered: Sequence[BaseMessage] = []
        self.reminders: list[Callable[[BaseChatMessage], Awaitable[str]]] = []
        """Each is given what is heard, and returns what the model should read before it."""

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        kinds: list[type[BaseChatMessage]] = [self._structured or TextMessage]
        kinds += [ToolCallSummaryMessage] * bool(self._toolbox.schemas)
        return kinds + [HandoffMessage] * bool(self._toolbox.handoffs)

    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> BaseChatMessage:
        await self._hear(messages)
        if self._memories:
            await self._recall(emit)
        reply = await self._reply(emit)
        self._unanswered = []
        if metadata := self._options.get("metadata"):
            return reply.model_copy(update={"metadata": dict(metadata)})
        return reply

    def reset(self) -> None:
        self.model_context.replace()
        self._unanswered = []

    def state(self) -> State:
        from .context_state import saved_form

        form = partial(saved_form, self.name)
        context = {"messages": Log(self.model_context.messages, form=form)}
        return stamped(
            self.state_type, llm_context=context, unanswered=Log(self._unanswered, 0, form)
        )

    async def load_state(self, state: Mapping[str, Any]) -> None:
        from .context_state import SavedContext, SavedMessage

        saved = Saved(state, self.state_type)
        remembered = saved.get("llm_context", SavedContext).messages
        unanswered = saved.get("unanswered", list[SavedMessage], [])
        self.model_context.replace(as_message(it, self.name) for it in remembered)
        self._unanswered = [as_message(it, self.name) for it in unanswered]

    async def _hear(self, messages: Sequence[BaseChatMessage]) -> None:
        """After a turn that was cut short, its calls get results, and nothing is heard twice."""
        remembered = self.model_context.messages
        if remembered and isinstance(request := remembered[-1], ToolCallRequestEvent):
            lost = [
                FunctionExecutionResult(_INTERRUPTED, it.name, it.id, True)
                for it in request.content
            ]
            self._remember(ToolCallExecutionEvent(source=self.name, content=lost))
        known = len(self._unanswered)
        if known and _gist(messages[:known]) != _gist(self._unanswered):
            known = 0
        news: list[BaseMessage] = []
        for message in messages[known:]:
            notes = [await remind(message) for remind in self.reminders]
            news += [
                *(TextMessage(source=message.source, content=it) for it in notes if it),
                message,
            ]
        for heard in news:
            self.model_context.add(heard)
        self._unanswered = list(messages)

    async def _recall(self, emit: Emit) -> None:
        self._recalled = ""
        for memory in self._memories:
            notes, event = await recall(memory, self.model_context.messages, self.name)
            self._recalled += "".join(f"\n\n{note}" for note in notes)
            if event.content:
                emit(event)

    async def _reply(self, emit: Emit) -> BaseChatMessage:
        for _ in range(self._rounds):
            created = await self._ask(emit, with_tools=True)
            if not created.tool_calls:
                return await self._answer(created, emit)
            request = ToolCallRequestEvent(
                source=self.name,
                content=created.tool_calls,
                thought=created.content,
                models_usage=created.usage,
            )
            emit(self._remember(request))
            results = await self._toolbox.run(request.content)
            emit(self._remember(ToolCallExecutionEvent(source=self.name, content=results)))
            if handoff := self._toolbox.handoff(request, results):
                return handoff
        if self._reflects:
            return await self._answer(await self._reflect(emit), emit)
        return self._toolbox.summary(request, results)

    async def _reflect(self, emit: Emit) -> CreateResult:
        """A small model may copy the form of its call, although no tool is on offer."""
        created = await self._ask(emit)
        if not created.content.lstrip().startswith("<tool_call>"):
            return created
        emit(UsageEvent(source=self.name, content=created.content, models_usage=created.usage))
        return await self._ask(emit, [{"role": "user", "content": prompt("in_words")}])

    async def _ask(
        self, emit: Emit, then: Sequence[ChatMessage] = (), with_tools: bool = False
    ) -> CreateResult:
        options: dict[str, Any] = {"json_output": self._shape} if self._shape else {}
        if with_tools and self._toolbox.schemas:
            options |= {"tools": self._toolbox.schemas, "reserved": self._toolbox.size}
        system = self.system_message
        if self._recalled:
            system = f"{system or ''}{self._recalled}".lstrip()
        created = await self._caller.ask(emit, system, then, **options)
        if thought := created.thought or (created.content if created.tool_calls else None):
            emit(ThoughtEvent(source=self.name, content=thought))
        return created

    async def _answer(self, created: CreateResult, emit: Emit) -> BaseChatMessage:
        if self._shape:
            return self._remember(await self._in_shape(created, self._shape, emit))
        return self._remember(self._as_reply(created))

    def _as_reply(self, created: CreateResult) -> ModelReply:
        is_cut = self._options.get("stop_after_code")
        return ModelReply(
            source=self.name,
            content=up_to_last_code(created.content) if is_cut else created.content,
            finish_reason=created.finish_reason,
            models_usage=created.usage,
        )

    async def _in_shape(
        self, created: CreateResult, shape: type[BaseModel], emit: Emit
    ) -> BaseChatMessage:
        """A model that misses the shape is told how, and asked again."""
        assert self._structured
        for attempt in range(1, _ATTEMPTS_AT_A_SHAPE + 1):
            try:
                return self._structured(
                    source=self.name,
                    content=shape.model_validate_json(created.content),
                    format_string=self._options.get("output_content_type_format"),
                    models_usage=created.usage,
                )
            except ValidationError as error:
                faults = " ".join(
                    f"{'.'.join(map(str, it['loc'])) or 'The whole'}: {it['msg']}."
                    for it in error.errors()[:5]
                )
            emit(UsageEvent(source=self.name, content=created.content, models_usage=created.usage))
            if attempt < _ATTEMPTS_AT_A_SHAPE:
                miss: ChatMessage = {"role": "user", "content": prompt("reshape").format(faults)}
                created = await self._ask(emit, [created.as_message(), miss])
        raise ShapeError(
            f"In {attempt} attempts, the model of {self.name} gave no valid {shape.__name__}. "
            f"{faults} Use a simpler type, or a stronger model."
        )

    def _remember(self, message: M) -> M:
        self.model_context.add(message)
        return message


def _structured(shape: type[BaseModel]) -> type[StructuredMessage[Any]]:
    if not (isinstance(shape, type) and issubclass(shape, BaseModel)):
        raise ConfigurationError(f"`output_content_type` must be a pydantic model, not {shape!r}.")
    return StructuredMessage[shape]  # type: ignore[valid-type]


def _checked(memories: Sequence[Memory]) -> Sequence[Memory]:
    if isinstance(memories, Sequence) and all(hasattr(it, "update_context") for it in memories):
        return memories
    raise ConfigurationError("`memory` must be a list of memories, such as [ListMemory()].")


def _gist(messages: Sequence[BaseMessage]) -> list[tuple[str, str]]:
    return [(message.source, message.to_model_text()) for message in messages]
