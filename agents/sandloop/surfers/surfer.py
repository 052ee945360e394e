"""`Surfer`: an assistant that takes a few steps with its own tools in each turn."""

import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from sandloop_executor.errors import ConfigurationError

from ..agents import AssistantAgent
from ..models import ChatMessage, CreateResult, Image, ModelClient, ModelError, as_parts
from ..prompting import Prompts

prompt = Prompts(__file__, "prompts")

Sight = Callable[[], Awaitable[list[str | Image]]]
"""Gives the pictures of the moment, with their captions."""

_STEPS = 5
_ABOUT_PICTURES = re.compile(r"image|vision|multi-?modal|mmproj", re.IGNORECASE)


class Surfer(AssistantAgent):
    """Its reply is the model's words, or after `max_tool_iterations` steps the last one's result.

    `options` are those of an `AssistantAgent`, and their `tools` are added to its own.
    """

    def __init__(
        self,
        name: str,
        model_client: ModelClient,
        kind: str,
        own_tools: Iterable[object],
        sight: Sight | None,
        options: dict[str, Any],
    ) -> None:
        given = {option: it for option, it in options.items() if it is not None}
        defaults = {"system_message": prompt(kind), "description": prompt(f"about_{kind}")}
        merged = {"max_tool_iterations": _STEPS, **defaults, **given}
        merged["tools"] = [*own_tools, *given.get("tools", ())]
        client = _Seeing(model_client, sight) if sight else model_client
        super().__init__(name, model_client=client, **merged)
        self.client = model_client


class _Seeing:
    """Ends each prompt with the pictures of the moment, so that no old one is paid for again.

    It stops for good at a model that cannot see, which few say before they are shown one.
    """

    def __init__(self, client: ModelClient, sight: Sight) -> None:
        self.model, self.context_window = client.model, client.context_window
        self._client, self._sight = client, sight
        self._sees = getattr(client, "model_info", {}).get("vision", False)

    async def create(self, messages: Sequence[ChatMessage], **options: Any) -> CreateResult:
        if self._sees and (pictures := await self._sight()):
            shown: ChatMessage = {"role": "user", "content": as_parts(pictures)}
            try:
                return await self._client.create([*messages, shown], **options)
            except (ConfigurationError, ModelError) as error:
                without_its_name = re.sub(rf"\b{re.escape(self.model)}\b", "", str(error))
                if not _ABOUT_PICTURES.search(without_its_name):
                    raise
            result = await self._client.create(messages, **options)
            self._sees = False  # Only now is it plain that the pictures were the trouble.
            return result
        return await self._client.create(messages, **options)

    async def close(self) -> None:
        await self._client.close()
