"""The client for OpenAI, Azure OpenAI and every server that speaks their chat completions."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Self, TypedDict

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count, positive, unknown

from ..cancellation import CancellationToken, cancellable
from ..variables import variable
from . import lenient_json, prompted
from .connections import Connections
from .dialect import Body, Dialect, Refused
from .endpoint import Endpoint, default_url
from .messages import AnyMessage
from .metering import Metered
from .parameters import PARAMETERS, meant_by, not_known
from .prices import at_list_price, at_price, checked_price
from .protocol import CreateResult, JsonOutput, PromptTooLongError, StopReply, ToolSchema
from .question import Question, Tool, function_of
from .reply import OnText, Reply, fewest_tokens
from .signatures import Signatures

_LEAST_OLLAMA_CONTEXT = 2048


class ClientOptions(TypedDict, total=False):
    """The client's options, beside request parameters. docs/models.md gives their meanings."""

    base_url: str | None
    api_key: str | None
    api_version: str | None
    azure_ad_token_provider: Callable[[], Any] | None
    organization: str | None
    project: str | None
    default_headers: Mapping[str, str] | None
    timeout: float
    max_retries: int
    responses_api: bool
    is_ollama: bool
    model_info: Mapping[str, Any] | None
    price: tuple[float, float] | None
    context_window: int | None
    extra_body: Mapping[str, Any] | None


class OpenAIChatCompletionClient(Metered):
    """A `ModelClient` on the `openai` SDK. It works on any event loop, and need not be closed.

    `options` are `ClientOptions`, and request parameters such as `max_tokens`. Only those that are
    given are sent. What the server lacks (tools, JSON mode, free order of roles) is learnt from its
    first refusal, and made up for.

    Raises:
        ConfigurationError: An option is misspelt, the URL or the key is malformed, or OpenAI was
            given no key.
    """

    def __init__(self, model: str, **options: Any) -> None:
        super().__init__()
        self.model = model
        self._options = options = {
            name: value for name, value in options.items() if value is not None
        }
        own = ClientOptions.__annotations__
        for name in options.keys() - own.keys() - PARAMETERS:
            # A server that is named may have parameters of its own.
            if "base_url" not in options or meant_by(name, own, closeness=0.8):
                raise ConfigurationError(not_known(name, "option", own) + ".")
        is_azure = "api_version" in options
        self.endpoint = _endpoint(options, is_azure)
        self.context_window: int | None = options.get("context_window")
        self.model_info: dict[str, Any] = _ABLE | dict(options.get("model_info", {}))
        self._price = checked_price(options.get("price"))
        self._parameters = {name: it for name, it in options.items() if name not in own}
        self._parameters |= options.get("extra_body", {})
        self._is_ollama = options.get("is_ollama", self.endpoint.has_ollamas_port)
        self._dialect = _dialect(self.model_info, is_azure or self.endpoint.is_openai)._replace(
            responses_api=options.get("responses_api", False)
        )
        self._signatures = Signatures()
        self._connections = Connections(
            endpoint=self.endpoint,
            api_version=options.get("api_version"),
            token_provider=options.get("azure_ad_token_provider"),
            timeout=positive("timeout", options.get("timeout", 600)),
            max_retries=count("max_retries", options.get("max_retries", 2), least=0),
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.model} at {self.endpoint}>"

    async def __aenter__(self) -> Self:
        """Start loading the SDK, so that the first `create` need not wait for it."""
        self._connections.prepare()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    def with_options(self, **options: Any) -> Self:
        """A client of the same model, with these options over this one's."""
        return type(self)(self.model, **self._options | options)

    async def create(
        self,
        messages: Iterable[AnyMessage],
        *,
        on_text: OnText | None = None,
        temperature: float | None = None,
        tools: Iterable[ToolSchema | Tool] = (),
        json_output: JsonOutput = None,
        tool_choice: str | Tool | None = None,
        extra_create_args: Mapping[str, Any] | None = None,
        cancellation_token: CancellationToken | None = None,
    ) -> CreateResult:
        """Get the next reply, as `ModelClient.create` describes.

        `tool_choice` is "auto", "required", "none" or a tool. `extra_create_args` are request
        parameters for this call alone.
        """
        parameters = self._parameters | dict(extra_create_args or {})
        if isinstance(tool_choice, str):
            parameters["tool_choice"] = tool_choice
        elif tool_choice:
            chosen = {"name": function_of(tool_choice)["name"]}
            parameters["tool_choice"] = {"type": "function", "function": chosen}
        question = Question.of(messages, parameters, temperature, tools, json_output)
        result = await cancellable(self._answer(question, on_text), cancellation_token)
        content = result.content
        if question.json_format and not result.tool_calls:
            content = lenient_json.as_json(content, finished=result.finish_reason != "length")
        settled = {"content": content, "model": result.model or self.model}
        return self._count(result.model_copy(update=settled))

    async def create_stream(
        self, messages: Iterable[AnyMessage], **options: Any
    ) -> AsyncIterator[str | CreateResult]:
        """The pieces of the reply's text, and then its result. Takes the options of `create`."""
        pieces: asyncio.Queue[str | None] = asyncio.Queue()
        creating = asyncio.create_task(self.create(messages, on_text=pieces.put_nowait, **options))
        creating.add_done_callback(lambda _: pieces.put_nowait(None))
        try:
            while (piece := await pieces.get()) is not None:
                yield piece
            yield creating.result()
        finally:
            creating.cancel()

    async def close(self) -> None:
        """Release the connections. A later `create` opens new ones."""
        await self._connections.close()

    async def _answer(self, question: Question, on_text: OnText | None) -> CreateResult:
        """Ask, and ask again in other words for as long as the server's refusals suggest any."""
        dialect = known = self._dialect
        is_lasting = True
        would_ignore = self._is_ollama and question.parameters.get("tool_choice", "auto") != "auto"
        while True:
            ask = partial(self._ask, dialect)
            try:
                if dialect.tools and not would_ignore:
                    result = await ask(question, on_text)
                else:
                    result = await prompted.answer(question, on_text, ask)
            except Refused as refusal:
                if (better := dialect.after(refusal, question)) is None:
                    raise refusal.error from None
                dialect, is_lasting = better, is_lasting and not refusal.is_of_one_schema
            else:
                if is_lasting and dialect is not known:
                    self._dialect = dialect
                return result

    async def _ask(
        self, dialect: Dialect, question: Question, on_text: OnText | None
    ) -> CreateResult:
        connection = await self._connections.get()
        body = dialect.body(self.model, question)
        body["messages"] = self._signatures.put_on(body["messages"], dialect.signed_calls)
        if self._is_ollama:
            await self._fit_to_ollama(body)
        reply = Reply(body["messages"], on_text)
        with suppress(StopReply):
            await connection.send(body, reply, as_response=dialect.responses_api)
            reply.flush()
        result = reply.result(reply.finish_reason or "stop")
        if reply.signature and result.tool_calls:
            self._signatures.keep(result.tool_calls[0].id, reply.signature)
        usage = result.usage
        if self._price:
            usage = at_price(usage, self._price)
        elif not self._is_ollama:  # Azure's deployments have any name, but a reply has the model's.
            url = str(self.endpoint)
            usage = await at_list_price(usage, reply.billing, url, result.model, self.model)
        return result.model_copy(update={"usage": usage})

    async def _fit_to_ollama(self, body: Body) -> None:
        """It says nothing when it ignores a limit, or drops the start of a prompt."""
        if limit := body.pop("max_completion_tokens", None):
            body["max_tokens"] = limit
        needed = fewest_tokens(body["messages"], body.get("tools"))
        if needed > _LEAST_OLLAMA_CONTEXT:
            context = await (await self._connections.get()).ollama_context(self.model)
            if context and needed > context:
                raise PromptTooLongError(
                    f"The conversation is too long for {self.model!r}, to which Ollama gives "
                    f"{context:,} tokens. Shorten it, or use an Ollama server of your own with a "
                    "larger OLLAMA_CONTEXT_LENGTH."
                )


_ABLE = {"family": "unknown"} | dict.fromkeys(
    ("vision", "function_calling", "json_output", "structured_output", "multiple_system_messages"),
    True,
)


def _dialect(info: Mapping[str, Any], is_openai: bool) -> Dialect:
    for name in info.keys() - _ABLE.keys():
        raise ConfigurationError(unknown("`model_info` key", name, _ABLE))
    dialect = Dialect(is_openai, tools=info["function_calling"], vision=info["vision"])
    if info["structured_output"]:
        return dialect
    return dialect._replace(json_mode="json_object" if info["json_output"] else None)


def _endpoint(options: Mapping[str, Any], is_azure: bool) -> Endpoint:
    if "azure_ad_token_provider" in options and not is_azure:
        raise ConfigurationError("`azure_ad_token_provider` is for Azure. Give `api_version` too.")
    key = variable("AZURE_OPENAI_API_KEY" if is_azure else "OPENAI_API_KEY")
    named = {"OpenAI-Organization": "organization", "OpenAI-Project": "project"}
    headers = {header: options[name] for header, name in named.items() if name in options}
    return Endpoint(
        options.get("base_url") or default_url(),
        options.get("api_key", key),
        headers | dict(options.get("default_headers", {})),
    )
