"""Reading model entries in AutoGen's `OAI_CONFIG_LIST` form."""

import json
import os
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    AliasChoices,
    BaseModel,
    Field,
    NonNegativeFloat,
    SecretStr,
    ValidationError,
    field_validator,
)

from sandloop_executor.errors import ConfigurationError


class Parameters(BaseModel, frozen=True):
    """The keys of an entry that go into each request."""

    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    seed: int | None = None
    stop: str | list[str] | None = None
    logit_bias: dict[str, float] | None = None
    reasoning_effort: str | None = None
    verbosity: str | None = None
    service_tier: str | None = None
    user: str | None = None


class Entry(Parameters, frozen=True, extra="forbid"):
    """One model of a list. An unknown key is refused: ignoring it could misdirect a request."""

    model: str = Field(min_length=1)
    base_url: SecretStr | None = Field(
        default=None, validation_alias=AliasChoices("base_url", "api_base", "azure_endpoint")
    )
    api_key: SecretStr | None = None
    api_type: Literal["openai", "open_ai", "azure"] = "openai"
    api_version: str | None = None
    azure_deployment: str | None = None
    timeout: float | None = Field(
        default=None, gt=0, validation_alias=AliasChoices("timeout", "request_timeout")
    )
    max_retries: int | None = Field(default=None, ge=0)
    default_headers: dict[str, str] | None = Field(default=None, repr=False)
    extra_body: dict[str, Any] = Field(default={}, repr=False)
    tags: list[str] = []
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    context_window: int | None = Field(default=None, ge=2048)

    @field_validator("extra_body")
    @classmethod
    def _holds_only_parameters(cls, body: dict[str, Any]) -> dict[str, Any]:
        reserved = (cls.model_fields.keys() - Parameters.model_fields) | {"messages", "stream"}
        if clashes := sorted(body.keys() & reserved):
            raise ValueError(f"it cannot set {', '.join(clashes)}")
        return body

    def client_options(self) -> dict[str, Any]:
        """The client's keyword arguments, other than its address and key."""
        names = {*Parameters.model_fields, "timeout", "max_retries", "default_headers"}
        names |= {"price", "context_window"}
        return self.extra_body | self.model_dump(include=names, exclude_none=True)


def load_entries(config: str | Path, origin: str) -> tuple[list[Entry], str]:
    """The entries in a file or in JSON text, and what to call that source in a message."""
    text = str(config).lstrip("\ufeff \t\r\n")
    if isinstance(config, Path) or not text.startswith(("[", "{")) or os.path.isfile(text):
        text, origin = _read(config, origin), str(config)
    try:
        items = json.loads(text)
    except json.JSONDecodeError as error:
        raise ConfigurationError(
            f"{origin} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}."
        ) from None
    items = [items] if isinstance(items, dict) else items
    if not (items and isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise ConfigurationError(
            f'{origin} must be a list of entries, such as [{{"model": "...", "api_key": "..."}}].'
        )
    return [_parse(item, f"Entry {n} of {origin}") for n, item in enumerate(items, 1)], origin


def _read(path: str | Path, origin: str) -> str:
    try:
        return Path(os.path.expanduser(path)).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigurationError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        # What is neither JSON nor a file may be a key, or mangled JSON that holds one.
        is_secret = str(path).startswith("sk-") or "api_key" in str(path)
        named = "a file" if is_secret else f"the file {path}"
        raise ConfigurationError(
            f"{origin} names {named} that cannot be read ({error.strerror}). "
            "Give the path of a JSON file, or the JSON itself."
        ) from None


def _parse(item: dict[str, Any], where: str) -> Entry:
    try:
        return Entry.model_validate({k: v for k, v in item.items() if v is not None})
    except ValidationError as error:
        # Pydantic's own text quotes the input, key and all.
        problems = [
            f"`{problem['loc'][0]}` is not a known key; remove it, or put it under `extra_body` "
            "to send it with each request"
            if problem["type"] == "extra_forbidden"
            else f"`{problem['loc'][0]}`: {problem['msg']}"
            for problem in error.errors()
        ]
        raise ConfigurationError(f"{where}: {'. '.join(problems)}.") from None
