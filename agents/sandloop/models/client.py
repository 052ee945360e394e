"""The client for OpenAI, Azure OpenAI and every server that speaks their chat completions."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from .endpoint import Endpoint, default_url
from .prices import priced
from .protocol import ChatMessage, CreateResult, StopReply
from .reply import Reply

if TYPE_CHECKING:
    from .connection import Connection


class OpenAIChatCompletionClient:
    """A `ModelClient` on the `openai` SDK. It belongs to the event loop that first uses it.

    Args:
        model: The model's name; on Azure, the deployment's.
        base_url: By default `OPENAI_BASE_URL`, or else OpenAI.
        api_key: By default `OPENAI_API_KEY`, or `AZURE_OPENAI_API_KEY` on Azure. "" sends none.
        api_version: Selects Azure OpenAI, where `base_url` is the resource's endpoint.
        timeout: Seconds that the server may stay silent.
        max_retries: Further attempts after a failure to connect, a rate limit or a server error.
        default_headers: Sent with every request.
        price: US dollars for 1,000 tokens of prompt and of reply. By default, the list price.
        context_window: In tokens. Without it, the limit is learnt from the server's answers.
        parameters: Sent in every request, such as `max_tokens`. No others are made up.

    Raises:
        ConfigurationError: The URL or the key is malformed, or OpenAI was given no key.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        api_version: str | None = None,
        timeout: float = 600,
        max_retries: int = 2,
        default_headers: Mapping[str, str] | None = None,
        price: tuple[float, float] | None = None,
        context_window: int | None = None,
        **parameters: Any,
    ) -> None:
        if api_key is None:
            variable = "AZURE_OPENAI_API_KEY" if api_version else "OPENAI_API_KEY"
            api_key = os.environ.get(variable, "")
        self.model = model
        self.context_window = context_window
        self._price = price
        self.endpoint = Endpoint(base_url or default_url(), api_key, default_headers)
        self._api_version = api_version
        self._timeout = timeout
        self._max_retries = max_retries
        self._parameters = parameters
        self._connecting: asyncio.Future[Connection] | None = None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.model} at {self.endpoint}>"

    async def __aenter__(self) -> Self:
        """Start loading the SDK, so that the first `create` need not wait for it."""
        self._connection()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    async def create(
        self,
        messages: Sequence[ChatMessage],
        *,
        on_text: Callable[[str], None] | None = None,
        temperature: float | None = None,
    ) -> CreateResult:
        """Stream the next reply, as `ModelClient.create` describes."""
        connection = await asyncio.shield(self._connection())
        request = {**self._parameters, "model": self.model, "messages": _encodable(messages)}
        wishes: dict[str, Any] = {"stream_options": {"include_usage": True}}
        if temperature is not None:
            wishes["temperature"] = temperature
        reply = Reply(messages, on_text)
        try:
            finish_reason = await connection.stream(request, wishes, reply)
            reply.flush()
        except StopReply:
            finish_reason = "stop"
        result = reply.result(finish_reason)
        # The price list takes a while to load, and to search.
        usage = await asyncio.to_thread(priced, result.usage, self.model, self._price)
        return result.model_copy(update={"usage": usage})

    async def close(self) -> None:
        """Release the connections. A later `create` opens new ones."""
        connecting, self._connecting = self._connecting, None
        # A connection that is still loading has no sockets, and is not worth the wait.
        if connecting and connecting.done() and not connecting.exception():
            await connecting.result().close()

    def _connection(self) -> "asyncio.Future[Connection]":
        if self._connecting is None:
            self._connecting = asyncio.get_running_loop().run_in_executor(None, self._connect)
        return self._connecting

    def _connect(self) -> "Connection":
        from .connection import Connection

        return Connection(
            self.endpoint,
            api_version=self._api_version,
            timeout=self._timeout,
            max_retries=self._max_retries,
        )


def _encodable(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    # Undecodable file names and arguments reach Python as lone surrogates, which UTF-8 refuses.
    return [
        {**message, "content": message["content"].encode(errors="replace").decode()}
        for message in messages
    ]
