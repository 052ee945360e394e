"""`ConfiguredClient`: the model client that an `llm_config` of AutoGen 0.2 describes."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sandloop_executor.bridge import call_back
from sandloop_executor.errors import ConfigurationError

from .cache import Cache, checked, chosen_cache, remembered
from .choice import HostedModel, choice_of
from .client import OpenAIChatCompletionClient
from .completion import as_completion
from .custom import CustomClient
from .entry import Entry, with_usual_names
from .fallback import Fallback
from .history import for_the_wire
from .metering import Metered
from .opening import LastingLocalClient, client_for
from .protocol import ChatMessage, CreateResult
from .reply import OnText, told

_SENT_BY_THE_CALLER = ("tools", "functions")
_NOT_IN_A_CACHE_KEY = {"api_key", "azure_ad_token_provider", "timeout", "max_retries"}
_NOT_IN_A_CACHE_KEY |= {"stream", "tags"}


class ConfiguredClient(Metered):
    """Asks the entries of `config_list` in order. Top-level keys are their defaults.

    It starts nothing until it is used, works on any event loop, and need not be closed.
    `tools` and `functions` are accepted but not sent: they change, so each call passes its own.

    Raises:
        ConfigurationError: A key is unknown, or an entry cannot be used.
    """

    def __init__(self, llm_config: Mapping[str, Any]) -> None:
        super().__init__()
        self._members = [_Member(keys, where) for keys, where in _entries(llm_config)]
        self._fallback = Fallback([member.model for member in self._members])
        self.model = self._members[0].model
        self.context_window = self._members[0].context_window

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {', '.join(member.model for member in self._members)}>"

    def register_model_client(self, model_client_cls: type, **kwargs: Any) -> None:
        """Build `model_client_cls(entry, **kwargs)` for each entry that names that class."""
        name = model_client_cls.__name__
        if not (named := [it for it in self._custom() if it.class_name == name]):
            raise ConfigurationError(
                f'No entry names {name}. Add "model_client_cls": "{name}" to its entry.'
            )
        for client in named:
            client.register(model_client_cls, kwargs)

    async def create(
        self, messages: Sequence[ChatMessage], *, on_text: OnText | None = None, **options: Any
    ) -> CreateResult:
        """Get the next reply, as `ModelClient.create` describes. Takes `extra_create_args` too."""
        for client in self._custom():
            client.registered()  # A mistake in the program, which no other model should cover up.

        async def ask(place: int, on_text: OnText | None) -> CreateResult | None:
            member = self._members[place]
            if member.filter is None or member is self._members[-1]:
                return self._count(await member.create(messages, on_text, options))
            result = self._count(await member.create(messages, None, options))
            judge = partial(member.filter, context=None, response=as_completion(result))
            return told(result, on_text) if await call_back(judge) else None

        return await self._fallback.first_answer(ask, on_text)

    async def close(self) -> None:
        for member in self._members:
            if not isinstance(member.client, CustomClient):
                await member.client.close()

    def _custom(self) -> list[CustomClient]:
        return [it.client for it in self._members if isinstance(it.client, CustomClient)]


class _Member:
    """One entry, with its cache and its filter."""

    def __init__(self, keys: dict[str, Any], where: str) -> None:
        seed, cache = keys.pop("cache_seed", None), keys.pop("cache", None)
        if not isinstance(seed, int | str | None) or isinstance(seed, bool):
            raise ConfigurationError(
                f"{where}: `cache_seed` must be a number, or None for no cache."
            )
        by_seed = None if seed is None else Cache.disk(seed)
        self._cache = by_seed if cache is None else checked(cache)
        self.filter = keys.pop("filter_func", None)
        self._says_stream = keys.get("stream") is not None
        self._identity = {name: it for name, it in keys.items() if name not in _NOT_IN_A_CACHE_KEY}
        self.context_window: int | None = keys.get("context_window")
        self.client: OpenAIChatCompletionClient | CustomClient | LastingLocalClient
        if keys.get("model_client_cls"):
            self.client = CustomClient(keys)
        elif isinstance(choice := choice_of(Entry.of(keys, where)), HostedModel):
            self.client = client_for(choice)
            self._identity["server"] = choice.endpoint.url  # It may have come from a variable.
        else:
            from .local.ollama import CONTEXT_TOKENS

            self.client = LastingLocalClient(choice)
            self.context_window = self.context_window or CONTEXT_TOKENS
        self.model = self.client.model

    async def create(
        self, messages: Sequence[ChatMessage], on_text: OnText | None, options: Mapping[str, Any]
    ) -> CreateResult:
        async def create(on_text: OnText | None) -> CreateResult:
            # As in AutoGen, a reply comes whole unless somebody is listening.
            whole = {} if on_text or self._says_stream else {"stream": False}
            extra = whole | options.get("extra_create_args", {})
            return await self.client.create(
                messages, on_text=on_text, **{**options, "extra_create_args": extra}
            )

        chosen = chosen_cache.get()
        if (cache := self._cache if chosen is None else chosen) is None:
            return await create(on_text)
        given = {name: it for name, it in options.items() if it not in (None, (), [], {})}
        built_with = self.client.built_with if isinstance(self.client, CustomClient) else ""
        request = [self._identity, built_with, for_the_wire(messages), given]
        return await remembered(cache, request, create, on_text)


def _entries(llm_config: Mapping[str, Any]) -> list[tuple[dict[str, Any], str]]:
    """Each entry over the defaults, and what to call it in a message."""
    example = '{"config_list": [{"model": "local"}]}'
    if not isinstance(llm_config, Mapping):
        kind = type(llm_config).__name__
        raise ConfigurationError(f"`llm_config` must be a dict such as {example}, not a {kind}.")
    defaults = with_usual_names(llm_config)
    listed = defaults.pop("config_list", None)
    if listed is None:
        listed, places = [{}], ["llm_config"]
    else:
        listed = [listed] if isinstance(listed, Mapping) else listed
        if not isinstance(listed, list | tuple) or not all(
            isinstance(it, Mapping) for it in listed
        ):
            raise ConfigurationError(f"`config_list` must be a list of dicts, as in {example}.")
        places = [f"llm_config, or entry {n} of its config_list" for n in range(1, len(listed) + 1)]
    if not listed or not llm_config:
        raise ConfigurationError(
            f"`llm_config` names no model. Give one, as in {example}, or use llm_config=False."
        )
    merged = [defaults | with_usual_names(entry) for entry in listed]
    for keys in merged:
        for name in _SENT_BY_THE_CALLER:
            keys.pop(name, None)
    return list(zip(merged, places, strict=True))
