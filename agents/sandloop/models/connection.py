"""Requests through the `openai` SDK. Importing this is slow, so the client does it in a thread."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx2
import openai
from openai.types.chat import ChatCompletionChunk, ChatCompletionMessageParam

from sandloop_executor.errors import ConfigurationError

from . import failures
from .endpoint import Endpoint
from .protocol import Usage
from .reply import Reply

_CONNECT_SECONDS = 10
_HTTP_LOG = logging.getLogger("httpx2")


class Connection:
    """The SDK's client for one endpoint, raising Sandloop's errors in place of the SDK's."""

    def __init__(
        self,
        endpoint: Endpoint,
        *,
        api_version: str | None,
        timeout: float,
        max_retries: int,
    ) -> None:
        self._endpoint = endpoint
        self._refused: set[str] = set()
        # The SDK insists on a key, so where there is none it gets a dummy that it may not send.
        self._headers: dict[str, str | openai.Omit] = dict(endpoint.headers)
        if not endpoint.api_key and "authorization" not in map(str.lower, endpoint.headers):
            self._headers["Authorization"] = openai.omit
        options: dict[str, Any] = {
            "api_key": endpoint.api_key or "none",
            "timeout": httpx2.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            "max_retries": max_retries,
            "default_query": endpoint.query,
            "http_client": _http_client(endpoint),
        }
        url = endpoint.url_without_query
        self._sdk = (
            openai.AsyncAzureOpenAI(azure_endpoint=url, api_version=api_version, **options)
            if api_version
            else openai.AsyncOpenAI(base_url=url, **options)
        )
        self._completions = self._sdk.chat.completions  # A lazy import, best paid for here.

    async def stream(
        self, request: Mapping[str, Any], wishes: Mapping[str, Any], reply: Reply
    ) -> str:
        """Send `request` and those `wishes` that the server accepts, and fill in `reply`.

        Returns the finish reason.
        """
        finish_reason = None
        try:
            async with await self._open(request, wishes) as chunks:
                async for chunk in chunks:
                    finish_reason = _read_chunk(chunk, reply) or finish_reason
        except openai.APIError as error:
            # The SDK's error may quote the key, so it stays out of tracebacks.
            raise failures.explain(error, self._endpoint, request) from None
        except (json.JSONDecodeError, UnicodeDecodeError):
            finish_reason = "error"
        if finish_reason in (None, "error"):
            if "event-stream" not in chunks.response.headers.get("content-type", ""):
                raise failures.not_an_api(self._endpoint, "did not answer with a stream of events")
            raise failures.broke_off(self._endpoint)
        return str(finish_reason)

    async def close(self) -> None:
        await self._sdk.close()

    async def _open(
        self, request: Mapping[str, Any], wishes: Mapping[str, Any]
    ) -> openai.AsyncStream[ChatCompletionChunk]:
        while True:
            wished = {name: value for name, value in wishes.items() if name not in self._refused}
            body = {**request, **wished}
            model: str = body.pop("model")
            messages: list[ChatCompletionMessageParam] = body.pop("messages")
            try:
                with _redacted_log(self._endpoint):
                    return await self._completions.create(
                        model=model,
                        messages=messages,
                        stream=True,
                        extra_body=body,
                        extra_headers=self._headers,
                    )
            except openai.APIStatusError as error:
                refused = failures.refused_parameter(error, wished)
                if refused is None:
                    raise
                self._refused.add(refused)


def _http_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    # Naming a transport turns off the proxy variables: a proxy's loopback is not this machine's.
    transport = httpx2.AsyncHTTPTransport() if endpoint.is_loopback else None
    try:
        return openai.DefaultAsyncHttpxClient(transport=transport)
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        raise ConfigurationError(
            f"The proxy or certificate settings cannot be used ({type(error).__name__}). "
            "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE; a SOCKS proxy needs `socksio`."
        ) from None


@contextmanager
def _redacted_log(endpoint: Endpoint) -> Iterator[None]:
    """The HTTP library logs each request's whole URL, with any secret in it."""

    def redact(record: logging.LogRecord) -> bool:
        record.msg, record.args = endpoint.redact(record.getMessage()), None
        return True

    _HTTP_LOG.addFilter(redact)
    try:
        yield
    finally:
        _HTTP_LOG.removeFilter(redact)


def _read_chunk(chunk: ChatCompletionChunk, reply: Reply) -> str | None:
    """Add a chunk to the reply, and return its finish reason if it has one."""
    # The SDK validates nothing, and compatible servers leave out fields that OpenAI always sends.
    if usage := getattr(chunk, "usage", None):
        reply.usage = Usage(
            prompt_tokens=usage.prompt_tokens or 0, completion_tokens=usage.completion_tokens or 0
        )
    if not getattr(chunk, "choices", None):
        return None
    choice = chunk.choices[0]
    if delta := choice.delta:
        thought = getattr(delta, "reasoning_content", None) or getattr(delta, "reasoning", None)
        if thought and isinstance(thought, str):
            reply.add_thought(thought)
        if text := delta.content or delta.refusal:
            reply.add_text(text)
    return choice.finish_reason
