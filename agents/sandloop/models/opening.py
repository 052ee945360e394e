"""From a choice of model to a client that is ready for use."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from typing import Any, cast
from urllib.parse import urlsplit

from sandloop_executor.bridge import background_loop, on_background_loop
from sandloop_executor.errors import SandloopError
from sandloop_executor.progress import OnProgress, ignore_progress, log_progress

from .choice import HostedModel, LocalModel, ModelChoice
from .client import OpenAIChatCompletionClient
from .fallback import Fallback
from .protocol import ChatMessage, CreateResult, ModelClient
from .reply import OnText

_is_sharing = ContextVar("is_sharing", default=False)


@asynccontextmanager
async def open_model(
    choice: ModelChoice, on_progress: OnProgress = ignore_progress
) -> AsyncIterator[ModelClient]:
    """A client for `choice`. A local model is set up if need be, and served until the exit.

    Raises:
        ConfigurationError: The local model does not exist or cannot be run by Ollama.
        ModelError: Ollama or the model could not be fetched or started.
    """
    async with AsyncExitStack() as stack:
        if choice.fallbacks:
            yield await _WithFallbacks(choice, stack, on_progress).opened()
        elif isinstance(choice, LocalModel) and _is_sharing.get():
            shared = await _shared_client(choice.model, on_progress)
            yield await stack.enter_async_context(shared.with_options(**choice.options))
        elif isinstance(choice, LocalModel):
            from .local import open_local_model

            yield await stack.enter_async_context(open_local_model(choice, on_progress))
        else:
            yield await stack.enter_async_context(client_for(choice))


@contextmanager
def sharing_local_servers() -> Iterator[None]:
    """Inside it, `open_model` uses the process's one server of a local model, and leaves it up."""
    token = _is_sharing.set(True)
    try:
        yield
    finally:
        _is_sharing.reset(token)


def client_for(choice: HostedModel) -> OpenAIChatCompletionClient:
    return OpenAIChatCompletionClient(
        choice.model,
        base_url=choice.endpoint.url,
        api_key=choice.endpoint.api_key,
        **choice.options,
    )


class LastingLocalClient:
    """A client of a local server that all such clients share, and that ends with the process.

    A request starts the server if it is not running.
    """

    def __init__(self, choice: LocalModel) -> None:
        self.model, self._options = choice.model, choice.options
        self._own: dict[OpenAIChatCompletionClient, OpenAIChatCompletionClient] = {}

    async def create(self, messages: Sequence[ChatMessage], **options: Any) -> CreateResult:
        shared = await _shared_client(self.model, log_progress)
        own = self._own.get(shared) or shared.with_options(**self._options)
        self._own = {shared: own}
        return await own.create(messages, **options)

    async def close(self) -> None:
        for client in self._own.values():
            await client.close()


async def _shared_client(repository: str, on_progress: OnProgress) -> OpenAIChatCompletionClient:
    return await on_background_loop(_servers(background_loop()).client_of(repository, on_progress))


class _Servers:
    def __init__(self) -> None:
        self._running: dict[str, tuple[OpenAIChatCompletionClient, AsyncExitStack]] = {}
        self._starting = asyncio.Lock()

    async def client_of(
        self, repository: str, on_progress: OnProgress
    ) -> OpenAIChatCompletionClient:
        from .local import open_local_model

        async with self._starting:
            if repository in self._running:
                client, stack = self._running[repository]
                if await _is_listening(client.endpoint.url):
                    return client
                del self._running[repository]
                await stack.aclose()
            stack = AsyncExitStack()
            opening = open_local_model(LocalModel(repository), on_progress)
            client = cast(OpenAIChatCompletionClient, await stack.enter_async_context(opening))
            self._running[repository] = client, stack
            return client


async def _is_listening(url: str) -> bool:
    address = urlsplit(url)
    try:
        _, writer = await asyncio.open_connection(address.hostname, address.port)
    except OSError:
        return False
    writer.close()
    return True


@cache
def _servers(loop: asyncio.AbstractEventLoop) -> _Servers:
    """By loop, since a forked child has a new one and must not lean on its parent's servers."""
    return _Servers()


class _WithFallbacks:
    """Each model is opened when it is first needed."""

    def __init__(self, choice: ModelChoice, stack: AsyncExitStack, on_progress: OnProgress) -> None:
        self.model = choice.model
        self.context_window: int | None = None
        self._choices = [replace(choice, fallbacks=()), *choice.fallbacks]
        self._fallback = Fallback([it.model for it in self._choices])
        self._stack, self._on_progress = stack, on_progress
        self._clients: dict[int, ModelClient] = {}
        self._opening = asyncio.Lock()

    async def opened(self) -> ModelClient:
        with suppress(SandloopError):  # The first call tries again, and then the next model.
            self.context_window = (await self._client(0)).context_window
        return self

    async def create(
        self, messages: Sequence[ChatMessage], *, on_text: OnText | None = None, **options: Any
    ) -> CreateResult:
        async def ask(place: int, on_text: OnText | None) -> CreateResult:
            return await (await self._client(place)).create(messages, on_text=on_text, **options)

        return await self._fallback.first_answer(ask, on_text)

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def _client(self, place: int) -> ModelClient:
        async with self._opening:
            if place not in self._clients:
                opening = open_model(self._choices[place], self._on_progress)
                self._clients[place] = await self._stack.enter_async_context(opening)
        return self._clients[place]
