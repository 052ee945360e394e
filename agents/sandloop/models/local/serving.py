"""From a repository's name to a client: install, import, serve."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.progress import OnProgress

from ..choice import LocalModel
from ..client import OpenAIChatCompletionClient
from ..protocol import ModelClient
from .importing import ensure_imported
from .install import ensure_ollama
from .ollama import CONTEXT_TOKENS, serve

# Left alone, Ollama samples at 1.0, and a small model that starts to repeat itself never stops.
_DEFAULTS = {"temperature": 0.2, "max_tokens": 1024}


@asynccontextmanager
async def open_local_model(
    choice: LocalModel, on_progress: OnProgress
) -> AsyncIterator[ModelClient]:
    """Serve the model until the block ends. Its weights load while the caller goes on."""
    if os.name != "posix":
        raise ConfigurationError(
            "The local model needs Linux, macOS or WSL. Here, start Ollama yourself and use "
            "--model NAME --base-url http://localhost:11434/v1."
        )
    program = await ensure_ollama(on_progress)
    store = await ensure_imported(program, choice.model, on_progress)
    async with serve(program, store) as ollama:
        ollama.preload(choice.model)
        facts = {"price": (0, 0), "context_window": CONTEXT_TOKENS, "is_ollama": True}
        options = {**_DEFAULTS, **facts, **choice.options}
        async with OpenAIChatCompletionClient(
            choice.model, base_url=ollama.base_url, api_key="", **options
        ) as client:
            yield client
