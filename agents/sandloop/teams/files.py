"""Team files: finding one, reading it, and saying what is wrong with it, and where."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sandloop_executor.errors import ConfigurationError

from .documents import LARGEST, Document, Unreadable, bounded, parse
from .spec import TeamSpec
from .spec_parts import Part, Place

TeamSource = TeamSpec | Mapping[str, Any] | str | os.PathLike[str]

_READY = Path(__file__).with_name("ready")
_MOST_FAULTS = 5
_NO_PLACE = (
    "A team file has no such key. Keys, servers and sandbox options are the run's, and tools "
    "need Python"
)


def load_team(team: TeamSource) -> TeamSpec:
    """From a mapping, a JSON or YAML file, or the name of a ready team. It runs no code.

    Raises ConfigurationError, with the line and the path of each fault.
    """
    if isinstance(team, TeamSpec):
        return team
    if isinstance(team, str | os.PathLike):
        return parse_team(_read(os.fspath(team)), os.fspath(team))
    try:
        return _validated(Document(bounded(team)), "The team")
    except Unreadable as error:
        raise ConfigurationError(f"The team: {error.fault}.") from None


def parse_team(content: str | bytes, origin: str = "The team") -> TeamSpec:
    """From the content of a file. `origin` is what errors call it."""
    try:
        return _validated(parse(content), origin)
    except Unreadable as error:
        raise ConfigurationError(f"{_at(origin, error.line)}: {error.fault}.") from None


def ready_teams() -> dict[str, TeamSpec]:
    return {name: load_team(path) for name, path in _ready_files().items()}


def team_as_yaml(spec: TeamSpec) -> str:
    return yaml.safe_dump(spec.plain(), sort_keys=False, allow_unicode=True, width=100)


def _ready_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_READY.glob("*.yaml"))}


def _read(name: str) -> bytes:
    path, ready = Path(os.path.expanduser(name)), _ready_files()
    try:
        with (ready[name] if name in ready and not path.is_file() else path).open("rb") as file:
            return file.read(LARGEST + 1)
    except (OSError, ValueError) as error:
        raise ConfigurationError(
            f"The team file {name[:200]!r} cannot be read: {getattr(error, 'strerror', error)}. "
            f"Check its path, or name a ready team: {', '.join(ready)}."
        ) from None


def _validated(document: Document, origin: str) -> TeamSpec:
    if not isinstance(document.data, dict):
        raise Unreadable("It must be a mapping, with at least `kind` and `members`")
    if document.data.keys() >= {"provider", "config"}:
        raise Unreadable("This is an AutoGen component. Write the team with `kind` and `members`")
    try:
        return TeamSpec.model_validate(document.data)
    except ValidationError as error:
        faults = [_fault(it, document, origin) for it in error.errors()[:_MOST_FAULTS]]
        raise ConfigurationError("\n".join(faults)) from None


def _fault(error: ErrorDetails, document: Document, origin: str) -> str:
    place = (*_place(error["loc"], document.data), *error.get("ctx", {}).get("place", ()))
    nearest = (document.lines.get(place[:n]) for n in range(len(place), -1, -1))
    path = "".join(f"[{it}]" if isinstance(it, int) else f".{it[:80]}" for it in place)
    return f"{_at(origin, next(filter(None, nearest), None))}: {path[1:]}: {_wording(error)}."


def _place(location: Place, data: Any) -> Place:
    """pydantic puts each `kind` among the steps."""
    place: list[str | int] = []
    for number, step in enumerate(location):
        is_kind = isinstance(data, dict) and step == data.get("kind", "assistant")
        if not (is_kind and number and isinstance(location[number - 1], int)):
            place.append(step)
            data = data.get(step) if isinstance(data, dict) else _item(data, step)
    return tuple(place)


def _item(data: Any, step: str | int) -> Any:
    return data[step] if isinstance(data, list) and isinstance(step, int) else None


def _wording(error: ErrorDetails) -> str:
    match error["type"], error["loc"][-1:]:
        case "extra_forbidden", (key,):
            known = {name for part in _kinds_of(Part) for name in part.model_fields} - {key}
            close = difflib.get_close_matches(str(key)[:80], known, n=1, cutoff=0.75)
            return (
                f"There is no such key here. Perhaps you mean {close[0]!r}" if close else _NO_PLACE
            )
        case "union_tag_invalid", _:
            return f"`kind` must be one of {error['ctx']['expected_tags']}"
        case "union_tag_not_found", _:
            return "`kind` is missing"
        case "less_than_equal", ("version",):
            return "This is for a newer Sandloop. Upgrade"
        case "string_pattern_mismatch", ("model",):
            return "Give the plain name of a model"
        case "string_pattern_mismatch", _:
            return "A name has 1 to 64 characters, on one line"
        case "list_type", _:
            return "This must be a list, even of one: [a]"
        case "missing", _:
            return "This is missing"
    return error["msg"].removeprefix("Value error, ")


def _kinds_of(part: type[Part]) -> list[type[Part]]:
    return [part, *(kind for child in part.__subclasses__() for kind in _kinds_of(child))]


def _at(origin: str, line: int | None) -> str:
    return f"{origin}, line {line}" if line else origin
