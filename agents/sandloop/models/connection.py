"""Requests through the `openai` SDK. Importing this is slow, so the client does it in a thread.

The SDK does the authentication, the retries and the event stream. Bodies go in as bytes and come
out as dicts: its typed layer takes longer than all the rest of a turn.
"""

import json
import logging
import os
import re
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from functools import cache, partial
from typing import Any
from urllib.parse import quote

import httpx2
import openai
from pydantic_core import PydanticSerializationError, to_json

from sandloop_executor.bridge import call_back
from sandloop_executor.errors import ConfigurationError

from ..variables import variable
from . import chat_api, failures, responses_api
from .dialect import Body
from .endpoint import Endpoint, default_url
from .reply import Delta, Reply

_CONNECT_SECONDS = 10
_OTHER_AZURE_PATHS = re.compile(r"/openai/(v1|responses)(/.*)?$")
_HTTP_LOG = logging.getLogger("httpx2")


class Connection:
    """The SDK's client for one endpoint, raising Sandloop's errors in place of the SDK's."""

    def __init__(
        self,
        endpoint: Endpoint,
        *,
        api_version: str | None,
        token_provider: Callable[[], Any] | None,
        timeout: float,
        max_retries: int,
    ) -> None:
        self._endpoint = endpoint
        # The SDK insists on a key, so where there is none it gets a dummy that it may not send.
        self._headers: dict[str, str | openai.Omit] = dict(endpoint.headers)
        has_own = token_provider or "authorization" in map(str.lower, endpoint.headers)
        if not endpoint.api_key and not has_own:
            self._headers["Authorization"] = openai.omit
        options: dict[str, Any] = {
            "api_key": None if token_provider else endpoint.api_key or "none",
            "timeout": httpx2.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            "max_retries": max_retries,
            "default_query": endpoint.query,
            "http_client": _http_client(endpoint),
        }
        url = endpoint.url_without_query
        self._deployment: str | None = None
        if api_version:  # Azure's portal shows the whole URL of a request, and people copy that.
            url, _, path = _OTHER_AZURE_PATHS.sub("", url).partition("/openai/deployments/")
            self._deployment = path.partition("/")[0]
        if token_provider:
            options["azure_ad_token_provider"] = partial(call_back, token_provider)
        self._sdk = (
            openai.AsyncAzureOpenAI(azure_endpoint=url, api_version=api_version, **options)
            if api_version
            else openai.AsyncOpenAI(base_url=url, **options)
        )
        # Each header costs time, and these only tell the server about this machine.
        unsent = [*self._sdk.platform_headers(), *_meant_for_another(endpoint)]
        if endpoint.api_key and not api_version and "authorization" in map(str.lower, unsent):
            self._headers = {"Authorization": f"Bearer {endpoint.api_key}"} | self._headers
        self._headers = dict.fromkeys(unsent, openai.omit) | self._headers
        self._root = str(self._sdk.base_url).rstrip("/")

    async def send(self, body: Body, reply: Reply, *, as_response: bool) -> None:
        """Send a chat completion request, or its equal for Responses, and fill in `reply`.

        Raises:
            Refused: The server answered with an error.
            ModelError: It could not be reached, or did not finish.
        """
        path, sent, read = "/chat/completions", body, chat_api.read
        if as_response:
            path, sent, read = "/responses", responses_api.translated(body), responses_api.read
        elif self._deployment is not None:
            path = f"/deployments/{self._deployment or quote(body['model'], safe='')}{path}"
        try:
            async with await self._post(path, sent) as stream:
                is_stream = "event-stream" in stream.response.headers.get("content-type", "")
                async with aclosing(self._deltas(stream, is_stream, read)) as deltas:
                    async for delta in deltas:
                        reply.add(delta)
        except openai.APIStatusError as error:
            # The SDK's error may quote the key, so it stays out of tracebacks.
            raise failures.refusal(error, self._endpoint, body) from None
        except openai.APIError as error:
            raise failures.explain(error, self._endpoint) from None
        if reply.finish_reason in (None, "error"):
            if is_stream:
                raise failures.broke_off(self._endpoint)
            raise failures.not_an_api(self._endpoint, "did not answer with a completion")

    async def ollama_context(self, model: str) -> int | None:
        """The tokens that Ollama gives the model, which it tells only of one that is loaded."""
        api = self._root.removesuffix("/v1") + "/api"
        options: openai.RequestOptions = {"headers": self._headers, "max_retries": 0}
        # Whatever fails here fails again on the real request, which can report it.
        with suppress(openai.APIError, LookupError, TypeError), _redacted_log(self._endpoint):
            loading = {"model": model}
            await self._sdk.post(f"{api}/generate", body=loading, options=options, cast_to=object)
            running: Any = await self._sdk.get(f"{api}/ps", options=options, cast_to=object)
            for it in running["models"]:
                if it["name"].lower() in (model.lower(), f"{model.lower()}:latest"):
                    return int(it["context_length"])
        return None

    async def close(self) -> None:
        await self._sdk.close()

    async def _post(self, path: str, body: Body) -> openai.AsyncStream[object]:
        with _redacted_log(self._endpoint):
            return await self._sdk.post(
                self._root + path,
                content=_encoded(body),
                options={"headers": self._headers, "security": {"bearer_auth": True}},
                cast_to=object,
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )

    async def _deltas(
        self,
        stream: openai.AsyncStream[Any],
        is_stream: bool,
        read: Callable[[Mapping[str, Any]], Delta],
    ) -> AsyncGenerator[Delta, None]:
        """They end early at anything malformed, which leaves the reply unfinished."""
        try:
            async for event in stream if is_stream else _whole(stream.response):
                delta = read(event)
                if delta.failure:
                    raise failures.failed_midway(self._endpoint, delta.failure)
                yield delta
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            yield Delta(finish_reason="error")


async def _whole(response: httpx2.Response) -> AsyncIterator[Any]:
    try:
        event = json.loads(await response.aread())
    except httpx2.TimeoutException as error:
        raise openai.APITimeoutError(response.request) from error
    except httpx2.RequestError as error:
        raise openai.APIConnectionError(request=response.request) from error
    if event.get("error"):
        raise openai.APIError("", response.request, body=event["error"])
    if event.get("choices") == []:
        raise openai.APIError("", response.request, body="it sent no choices")
    yield event


def _meant_for_another(endpoint: Endpoint) -> list[str]:
    """Headers that the SDK takes from `OPENAI_*` variables. They go where OpenAI's key may."""
    has_that_key = endpoint.api_key == (variable("OPENAI_API_KEY") or None)
    if has_that_key or endpoint.url.rstrip("/") == default_url().rstrip("/"):
        return []
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
    return ["OpenAI-Organization", "OpenAI-Project", *custom]


def _encoded(body: Body) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError:
        pass
    try:
        # Undecodable file names and arguments reach Python as lone surrogates, which UTF-8 refuses.
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")
    except (TypeError, ValueError) as error:
        raise ConfigurationError(f"The request cannot be sent as JSON: {error}.") from None


def _http_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    try:
        verify = _trust(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        # Naming a transport turns off the proxy variables: a proxy's loopback is not this one.
        transport = httpx2.AsyncHTTPTransport(verify) if endpoint.is_loopback else None
        return openai.DefaultAsyncHttpxClient(transport=transport, verify=verify)
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        raise ConfigurationError(
            f"The proxy or certificate settings cannot be used ({type(error).__name__}). "
            "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE; a SOCKS proxy needs `socksio`."
        ) from None


@cache
def _trust(*settings: str | None) -> ssl.SSLContext:
    """Certificates are slow to load, and each agent of a group has a client of its own."""
    return httpx2.create_ssl_context()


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
