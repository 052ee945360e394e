"""Reading lists of models in AutoGen's `OAI_CONFIG_LIST` form."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from sandloop_executor.errors import ConfigurationError

from ..variables import variable

_LONGEST = 2**20
_SAFE_TO_SHOW = ("model", "tags", "api_type", "api_version", "model_client_cls")
_SLIPS = {
    r"\Z": "It is empty, or ends too soon.",
    r"(#.*\s+)*+(export +)?\w+ *=": "It looks like a .env file. Set its variables in your shell.",
    r"(//|/\*|#)": "Remove the comments.",
    r"```": "Remove the lines of backticks.",
    r"[]}]": "Remove any comma before that bracket.",
    r",\s*[]}]": "Remove that comma.",
    r"['\u2018\u201c\u201d]": "Use plain double quotes.",
    r"(True|False|None)\b": "Write true, false or null.",
}
"""By how the text goes on where it stops being JSON. It is never quoted, as it holds keys."""


def config_list_from_json(
    env_or_file: str | os.PathLike[str],
    file_location: str | os.PathLike[str] | None = "",
    filter_dict: Mapping[str, Any] | None = None,
) -> list[dict[str, Any]]:
    """The entries that match `filter_dict`, as `filter_config` decides.

    `env_or_file` is a variable that holds a path or JSON text, a file in `file_location`, or
    JSON text itself.

    Raises:
        ConfigurationError: The list is missing or malformed, or none of its entries matches.
    """
    name = os.fspath(env_or_file)
    if not _is_json(name) and (value := variable(name)):
        entries, source = read_list(value, f"The variable {name}")
    else:
        given = name if _is_json(name) else Path(file_location or "", name)
        entries, source = read_list(given, "`env_or_file`")
    if matching := filter_config(entries, filter_dict):
        return matching
    shown = {key: it if key in _SAFE_TO_SHOW else ... for key, it in (filter_dict or {}).items()}
    present = ", ".join(dict.fromkeys(map(_in_brief, entries)))
    raise ConfigurationError(
        f"{source} has no entry that matches the filter {shown}. It has: {present}."
    )


def filter_config(
    config_list: Iterable[dict[str, Any]],
    filter_dict: Mapping[str, Any] | None,
    exclude: bool = False,
) -> list[dict[str, Any]]:
    """The entries that have an accepted value for every key, or with `exclude` the others.

    A list such as `tags` needs only one of its items accepted. A missing key never matches.
    """
    if not filter_dict:
        return list(config_list)

    def matches(entry: Mapping[str, Any]) -> bool:
        return all(
            key in entry and any(it in _listed(accepted) for it in _listed(entry[key]))
            for key, accepted in filter_dict.items()
        )

    return [entry for entry in config_list if matches(entry) != exclude]


def read_list(config: str | Path, origin: str) -> tuple[list[dict[str, Any]], str]:
    """The entries in a file or in JSON text, unchecked, and what to call that source."""
    text = str(config).lstrip("\ufeff \t\r\n")
    if isinstance(config, Path) or not _is_json(text) or os.path.isfile(text):
        text, origin = _read(config, origin), str(config)
    try:
        items = json.loads(text, object_pairs_hook=partial(_each_key_once, origin))
    except json.JSONDecodeError as error:
        place = f"at line {error.lineno}, column {error.colno}"
        hint = next((it for slip, it in _SLIPS.items() if re.match(slip, text[error.pos :])), "")
        raise ConfigurationError(
            f"{origin} is not valid JSON: {error.msg.removesuffix(' at')} {place}. {hint}".strip()
        ) from None
    except ConfigurationError:
        raise
    except (RecursionError, ValueError):
        items = None
    items = [items] if isinstance(items, dict) else items
    if not (items and isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise ConfigurationError(
            f'{origin} must be a list of entries, such as [{{"model": "...", "api_key": "..."}}].'
        )
    return items, origin


def _each_key_once(origin: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Two entries that have run together would send one's key to the other's server."""
    keys: dict[str, Any] = {}
    for name, value in pairs:
        if keys.setdefault(name, value) is not value and keys[name] != value:
            raise ConfigurationError(
                f"{origin} has `{name}` twice in one entry. Give each model its own braces."
            )
    return keys


def _is_json(text: str) -> bool:
    return text.lstrip("\ufeff \t\r\n").startswith(("[", "{"))


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def _in_brief(entry: Mapping[str, Any]) -> str:
    return f"{entry.get('model')}" + (f" (tags {entry['tags']})" if entry.get("tags") else "")


def _read(path: str | Path, origin: str) -> str:
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig") as file:
            text = file.read(_LONGEST + 1)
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
    if "\0" in text:
        raise ConfigurationError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    if len(text) > _LONGEST:
        raise ConfigurationError(f"{path} is over 1 MiB, too large for a list of models.")
    return text
