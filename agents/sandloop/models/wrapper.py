"""`OpenAIWrapper`: AutoGen 0.2's blocking front on a list of models."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sandloop_executor.bridge import block_on
from sandloop_executor.errors import ConfigurationError

from .cache import Cache, using_cache
from .completion import as_completion
from .configured import ConfiguredClient
from .parameters import PARAMETERS, not_known
from .protocol import ChatMessage

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletion


class OpenAIWrapper:
    """Takes the keys of an `llm_config`. Usage and `register_model_client` are its `core`'s."""

    def __init__(self, **llm_config: Any) -> None:
        self._config = llm_config
        self.core = ConfiguredClient(llm_config)

    def __getattr__(self, name: str) -> Any:
        if name == "core":  # Not yet set, as while it is being copied.
            raise AttributeError(name)
        return getattr(self.core, name)

    def create(self, messages: Sequence[ChatMessage], **options: Any) -> "ChatCompletion":
        """`options` are request parameters, `tools`, `functions`, `cache` and `cache_seed`."""
        offers = {**self._config, **options}
        tools = [*(offers.get("tools") or ()), *(offers.get("functions") or ())]
        cache = options.pop("cache", None)
        if cache is None and "cache_seed" in options:
            seed = options["cache_seed"]
            cache = Cache.in_memory() if seed is None else Cache.disk(seed)
        own = ("tools", "functions", "cache_seed")
        extra = {name: it for name, it in options.items() if name not in own and it is not None}
        extra |= extra.pop("extra_body", {})
        for name in options.keys() - PARAMETERS - {*own, "extra_body"}:
            raise ConfigurationError(not_known(name, "option of `create`", own) + ".")
        with using_cache(cache):
            creating = self.core.create(messages, tools=tools, extra_create_args=extra)
            return as_completion(block_on(creating))

    @staticmethod
    def extract_text_or_completion_object(response: "ChatCompletion") -> list[Any]:
        """The text of each choice, or its whole message if that has calls."""
        return [
            it.message if it.message.tool_calls else it.message.content for it in response.choices
        ]
