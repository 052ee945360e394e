"""From a choice of model to a client that is ready for use."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sandloop_executor.progress import OnProgress, ignore_progress

from .choice import LocalModel, ModelChoice
from .client import OpenAIChatCompletionClient
from .protocol import ModelClient


@asynccontextmanager
async def open_model(
    choice: ModelChoice, on_progress: OnProgress = ignore_progress
) -> AsyncIterator[ModelClient]:
    """A client for `choice`. A local model is set up if need be, and served until the exit.

    Raises:
        ConfigurationError: The local model does not exist or cannot be run by Ollama.
        ModelError: Ollama or the model could not be fetched or started.
    """
    if isinstance(choice, LocalModel):
        from .local import open_local_model

        async with open_local_model(choice, on_progress) as client:
            yield client
        return
    endpoint = choice.endpoint
    async with OpenAIChatCompletionClient(
        choice.model, base_url=endpoint.url, api_key=endpoint.api_key, **choice.options
    ) as client:
        yield client
