"""Deciding which model to use, from arguments, a configuration list and the environment."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from sandloop_executor.errors import ConfigurationError

from ..variables import variable
from .config_list import read_list
from .endpoint import Endpoint, default_url
from .entry import PROVIDERS, Entry

DEFAULT_LOCAL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_NO_MODEL = """\
No model is configured. Choose one of these:
  --model local                  a small model on this machine; needs no key
  --model NAME                   an OpenAI model, with OPENAI_API_KEY set
  --model NAME --base-url URL    any OpenAI-compatible server
  --config FILE                  a list of models in OAI_CONFIG_LIST form
or set OPENAI_MODEL (with OPENAI_BASE_URL and OPENAI_API_KEY), or OAI_CONFIG_LIST."""


class NoModelError(ConfigurationError):
    """No argument and no variable names a model."""


@dataclass(frozen=True, slots=True)
class HostedModel:
    """A model on a server that is already running. `options` are the client's."""

    model: str
    endpoint: Endpoint
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    fallbacks: "tuple[ModelChoice, ...]" = ()
    """Other places to ask for the same model, in order."""


@dataclass(frozen=True, slots=True)
class LocalModel:
    """A Hugging Face repository, to be served by a private Ollama. `options` are the client's."""

    model: str
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    fallbacks: "tuple[ModelChoice, ...]" = ()


ModelChoice = HostedModel | LocalModel


def choose_model(
    model: str | None = None, *, base_url: str | None = None, config: str | Path | None = None
) -> ModelChoice:
    """Settle on a model, without starting anything or touching the network.

    Args:
        model: A model's name, `local`, or `local:ORG/NAME`. It picks among the entries of a list.
        base_url: The server. It replaces an entry's, and turns off `OAI_CONFIG_LIST` and fallback.
        config: A path or JSON text in `OAI_CONFIG_LIST` form.

    Raises:
        ConfigurationError: No model is named anywhere, or what is given cannot be used.
    """
    model = model and model.strip()
    if model and is_local(model):
        entries = [Entry(model=model)]
    elif config:
        entries = _pick(model, config, "--config")
    elif not base_url and (listed := variable("OAI_CONFIG_LIST")):
        entries = _pick(model, listed, "OAI_CONFIG_LIST")
    elif named := model or variable("OPENAI_MODEL"):
        entries = [Entry(model=named)]
    else:
        raise NoModelError(_NO_MODEL)
    fallbacks = []
    # A run is recorded, priced and sized for one model, and its files are shown to no other.
    for entry in [] if base_url else [it for it in entries[1:] if it.model == entries[0].model]:
        with suppress(ConfigurationError):  # A shared list has entries that one has no key for.
            fallbacks.append(choice_of(entry))
    return replace(choice_of(entries[0], base_url), fallbacks=tuple(fallbacks))


def choice_of(entry: Entry, base_url: str | None = None) -> ModelChoice:
    """Raises ConfigurationError if the entry does not say enough to reach its model."""
    if is_local(entry.model):
        return _local(entry, base_url)
    if entry.api_type == "azure":
        return _azure(entry, base_url)
    return _compatible(entry, base_url)


def is_local(model: str) -> bool:
    return model.partition(":")[0] == "local"


def _pick(model: str | None, config: str | Path, origin: str) -> list[Entry]:
    items, source = read_list(config, origin)
    entries = [Entry.of(item, f"Entry {n} of {source}") for n, item in enumerate(items, 1)]
    if picked := [entry for entry in entries if not model or entry.model == model]:
        return picked
    present = ", ".join(dict.fromkeys(entry.model for entry in entries))
    raise ConfigurationError(
        f"{source} has no entry for the model {model!r}. Add one, or choose from: {present}."
    )


def _local(entry: Entry, base_url: str | None) -> LocalModel:
    if base_url or entry.base_url:
        raise ConfigurationError(
            "The local model starts its own server, so it takes no base URL. "
            "Remove the URL, or name a model that the server at that URL offers."
        )
    repository = DEFAULT_LOCAL_MODEL if entry.model == "local" else entry.model.partition(":")[2]
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository, re.ASCII):
        raise ConfigurationError(
            f"{entry.model!r} does not name a Hugging Face repository. "
            f"Write local:ORG/NAME, as in local:{DEFAULT_LOCAL_MODEL}."
        )
    return LocalModel(repository, entry.client_options())


def _azure(entry: Entry, base_url: str | None) -> HostedModel:
    usual = variable("AZURE_OPENAI_ENDPOINT")
    url = base_url or _reveal(entry.base_url) or usual
    key = _reveal(entry.api_key) or variable("AZURE_OPENAI_API_KEY")
    version = entry.api_version or variable("OPENAI_API_VERSION")
    if not (url and (key or entry.azure_ad_token_provider) and version):
        raise ConfigurationError(
            f"The Azure entry for {entry.model!r} needs `base_url`, `api_key` and `api_version` "
            "(or AZURE_OPENAI_ENDPOINT, AZURE_OPENAI_API_KEY and OPENAI_API_VERSION)."
        )
    endpoint = Endpoint(url, key)
    is_trusted = base_url or url == usual or endpoint.is_azures or endpoint.is_at(usual)
    if not (is_trusted or _reveal(entry.api_key) or entry.azure_ad_token_provider):
        raise ConfigurationError(
            f"AZURE_OPENAI_API_KEY is not sent to {endpoint}, which only the list names. Give "
            f"the entry for {entry.model!r} an `api_key`, or set AZURE_OPENAI_ENDPOINT to that URL."
        )
    options = entry.client_options() | {"api_version": version}
    return HostedModel(entry.azure_deployment or entry.model, endpoint, options)


def _compatible(entry: Entry, base_url: str | None) -> HostedModel:
    if entry.api_version or entry.azure_deployment:
        raise ConfigurationError(
            f"The entry for {entry.model!r} has `api_version` or `azure_deployment`, which only "
            'Azure takes. Add "api_type": "azure", or remove them.'
        )
    usual, holder = PROVIDERS.get(entry.api_type) or (default_url(), "OPENAI_API_KEY")
    url = base_url or _reveal(entry.base_url) or usual
    if entry.api_type == "ollama":  # People give the URL of its own API, at the root.
        url = f"{url.rstrip('/').removesuffix('/v1')}/v1"
    # A list is often someone else's file, so a URL that only the list names gets only its key.
    trusted = base_url or url.rstrip("/") == usual.rstrip("/")
    key = _reveal(entry.api_key) or (variable(holder) if trusted else "")
    if entry.api_type in PROVIDERS and holder and url == usual and not key:
        raise ConfigurationError(f"The entry for {entry.model!r} needs `api_key`, or {holder}.")
    return HostedModel(entry.model, Endpoint(url, key), entry.client_options())


def _reveal(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
