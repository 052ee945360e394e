"""One model of a configuration list, checked."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from pydantic import BaseModel, Field, NonNegativeFloat, SecretStr, ValidationError, field_validator

from sandloop_executor.errors import ConfigurationError

from .parameters import PARAMETERS, not_known

PROVIDERS = {
    "anthropic": ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "cerebras": ("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
    "cohere": ("https://api.cohere.ai/compatibility/v1", "COHERE_API_KEY"),
    "deepseek": ("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "google": ("https://generativelanguage.googleapis.com/v1beta/openai", "GOOGLE_GEMINI_API_KEY"),
    "groq": ("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "mistral": ("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "ollama": ("http://localhost:11434/v1", ""),
    "together": ("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
}
"""For each `api_type`, where that provider speaks OpenAI's protocol, and its key's variable."""

_API_TYPES = ("openai", "open_ai", "responses", "azure", *PROVIDERS)
_OTHER_NAMES = {
    **dict.fromkeys(("api_base", "azure_endpoint", "client_host"), "base_url"),
    "request_timeout": "timeout",
    "extra_headers": "default_headers",
    "num_predict": "max_tokens",
}
_OF_LLM_CONFIG = ("config_list", "cache_seed", "model_client_cls")
_IMPLIED = {"responses": {"responses_api": True}, "ollama": {"is_ollama": True}}
_NOT_FOR_THE_CLIENT = {"model", "base_url", "api_key", "api_type", "azure_deployment", "tags"}


class Entry(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True):
    """An unknown key is refused: ignoring it could misdirect a request."""

    model: str = Field(min_length=1)
    base_url: SecretStr | None = None
    api_key: SecretStr | None = None
    api_type: str = "openai"
    api_version: str | None = None
    azure_deployment: str | None = None
    azure_ad_token_provider: Callable[[], Any] | None = None
    organization: str | None = None
    project: str | None = None
    timeout: float | None = Field(default=None, gt=0)
    max_retries: int | None = Field(default=None, ge=0)
    default_headers: dict[str, str] | None = Field(default=None, repr=False)
    extra_body: dict[str, Any] | None = Field(default=None, repr=False)
    tags: list[str] = []
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    context_window: int | None = Field(default=None, ge=2048)
    model_info: dict[str, Any] | None = None
    responses_api: bool | None = None

    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    seed: int | None = None
    stop: str | list[str] | None = None
    logit_bias: dict[str | int, float] | None = None
    stream: bool | None = None

    @classmethod
    def of(cls, item: Mapping[str, Any], where: str) -> Self:
        """Raises ConfigurationError, naming each key at fault but never a value."""
        keys = {name: value for name, value in with_usual_names(item).items() if value is not None}
        untyped = {it: keys.pop(it) for it in list(keys) if it in PARAMETERS - {*cls.model_fields}}
        try:
            entry = cls.model_validate(keys)
        except ValidationError as error:
            # Pydantic's own text quotes the input, key and all.
            problems = [
                _not_a_key(str(problem["loc"][0]))
                if problem["type"] == "extra_forbidden"
                else f"`{problem['loc'][0]}`: {problem['msg'].removeprefix('Value error, ')}"
                for problem in error.errors()
            ]
            raise ConfigurationError(f"{where}: {'. '.join(problems)}.") from None
        return entry.model_copy(update={"extra_body": untyped | (entry.extra_body or {}) or None})

    @field_validator("model", "api_type", "api_version", "azure_deployment", mode="before")
    @classmethod
    def _without_padding(cls, value: object) -> object:
        return value.strip() if isinstance(value, str) else value

    @field_validator("api_type")
    @classmethod
    def _is_spoken(cls, api_type: str) -> str:
        if api_type.lower() not in _API_TYPES:
            raise ValueError(f"choose from {', '.join(_API_TYPES)}")
        return api_type.lower()

    @field_validator("extra_body")
    @classmethod
    def _holds_only_parameters(cls, body: dict[str, Any]) -> dict[str, Any]:
        reserved = (cls.model_fields.keys() - PARAMETERS) | {"messages", "stream"}
        if clashes := sorted(body.keys() & reserved):
            raise ValueError(f"it cannot set {', '.join(clashes)}")
        return body

    def client_options(self) -> dict[str, Any]:
        """The client's keyword arguments, other than its address and key."""
        options = {
            name: it for name, it in self if it is not None and name not in _NOT_FOR_THE_CLIENT
        }
        return options | _IMPLIED.get(self.api_type, {})


def _not_a_key(name: str) -> str:
    if name == "num_ctx":  # Under `extra_body`, Ollama would ignore it.
        return "`num_ctx` cannot be sent; remove it, and start Ollama with OLLAMA_CONTEXT_LENGTH"
    if name == "config_list":
        return "`config_list` belongs in an llm_config; give only the list that it holds"
    return not_known(name, "key", [*Entry.model_fields, *_OF_LLM_CONFIG])


def with_usual_names(item: Mapping[str, Any]) -> dict[str, Any]:
    """The same keys, with older and other providers' spellings replaced."""
    keys: dict[str, Any] = {}
    for name, value in item.items():
        usual = _OTHER_NAMES.get(name, name)
        if keys.get(usual) is None:
            keys[usual] = value
        elif value not in (None, keys[usual]):
            raise ConfigurationError(f"An entry has `{usual}` under two names. Keep one.")
    if keys.pop("native_tool_calls", None) is False:
        keys["model_info"] = {**(keys.get("model_info") or {}), "function_calling": False}
    if choice := keys.pop("function_call", None):
        is_named = isinstance(choice, Mapping)
        keys["tool_choice"] = {"type": "function", "function": choice} if is_named else choice
    return keys
