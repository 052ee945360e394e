"""An Ollama server that shares nothing with the user's own: not its port, models or settings."""

import asyncio
import http.client
import json
import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from ..protocol import ModelError
from . import process

CONTEXT_TOKENS = 8192
_START_SECONDS = 60
_LISTENING = re.compile(r"Listening on 127\.0\.0\.1:(\d+) \(version (.*)\)")
_NOT_INHERITED = re.compile(r"(OLLAMA|OPENAI|AZURE_OPENAI|OAI)_.*|.*_PROXY", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Ollama:
    """A running server, which keeps everything in `store`."""

    program: Path
    store: Path
    port: int
    version: tuple[int, ...]

    @property
    def can_convert(self) -> bool:
        """Later versions neither make GGUF files of safetensors nor quantise them."""
        return self.version < (0, 34, 1)

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    async def command(
        self, *arguments: str | Path, on_output: Callable[[str], None] | None = None
    ) -> process.Exit:
        """Run Ollama's command line against this server."""
        env = _environment(self.store, self.port)
        return await process.run([self.program, *arguments], env, on_output)

    def preload(self, model: str) -> None:
        """Start reading the weights into memory, without waiting for it."""
        asyncio.get_running_loop().run_in_executor(None, self._load, model)

    def _load(self, model: str) -> None:
        # Whatever fails here fails again on the first real request, which can report it.
        with (
            suppress(OSError, http.client.HTTPException),
            closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection,
        ):
            connection.request("POST", "/api/generate", json.dumps({"model": model}))
            connection.getresponse()


@asynccontextmanager
async def serve(program: Path, store: Path) -> AsyncIterator[Ollama]:
    """Run a server on a free loopback port until the block ends."""
    server: asyncio.Future[Ollama] = asyncio.get_running_loop().create_future()

    def watch_log(log: str) -> None:
        if not server.done() and (listening := _LISTENING.search(log)):
            version = tuple(map(int, re.findall(r"\d+", listening[2])[:3]))
            server.set_result(Ollama(program, store, int(listening[1]), version))

    # With port 0 the system picks one, so no other program can take it first and pose as ours.
    async with process.start([program, "serve"], _environment(store, 0), watch_log) as exited:
        await asyncio.wait(
            (server, exited), timeout=_START_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )
        if not server.done():
            why = exited.result().last_words if exited.done() else "it opened no port in time"
            raise ModelError(f"{program} did not start ({why}). Update or reinstall Ollama.")
        yield server.result()


def _environment(store: Path, port: int) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if not _NOT_INHERITED.fullmatch(k)}
    return inherited | {
        "HOME": str(store),  # Ollama keeps an identity and settings in ~/.ollama.
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(store / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",  # Other processes may be serving the same store.
        "OLLAMA_KEEP_ALIVE": "-1",
        "OLLAMA_CONTEXT_LENGTH": str(CONTEXT_TOKENS),
    }
