"""A task's options: as callers write them, and checked before anything starts."""

import filecmp
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.guest.tree import why_left_out
from sandloop_executor.options import SandboxOptions, Settings, positive, unknown
from sandloop_executor.sandbox import StrPath
from sandloop_executor.workdir import checked_name

from ..agents.user_input import InputFunc
from ..model_options import ModelOptions
from ..models import ModelChoice, ModelClient, Usage, choose_model
from ..variables import variable
from .record import QuestionEvent

if TYPE_CHECKING:
    from ..teams.files import TeamSource

_MAX_TASK = 200_000
_TURNS, _TURNS_OF_A_TEAM = 8, 100


class TaskOptions(ModelOptions, total=False):
    """The keyword arguments of `solve`. docs/tasks.md gives each one's meaning and default."""

    files: Iterable[StrPath]
    expect: Iterable[StrPath]
    check: Iterable[str]
    team: "TeamSource | None"
    approve: bool
    input_func: InputFunc | None
    widen: bool


@dataclass(frozen=True, slots=True)
class Limits:
    """What one question may take."""

    turns: int
    tokens: float | None
    cost: float | None
    seconds: float | None

    @classmethod
    def of(cls, options: TaskOptions) -> Self:
        def limit(name: str, value: float | None) -> float | None:
            return None if value is None else positive(name, value)

        turns = options.get("max_turns", _TURNS_OF_A_TEAM if options.get("team") else _TURNS)
        return cls(
            turns=int(positive("max_turns", turns, least=1)),
            tokens=limit("max_tokens", options.get("max_tokens")),
            cost=limit("max_cost", options.get("max_cost")),
            seconds=limit("deadline", options.get("deadline")),
        )

    def reached(self, turns: int, usage: Usage) -> str | None:
        """The limit that allows no further reply, in words."""
        if turns >= self.turns:
            return f"{self.turns} turn{'s' * (self.turns > 1)} (--max-turns)"
        if self.tokens and usage.tokens >= self.tokens:
            return f"{self.tokens:,.0f} tokens (--max-tokens)"
        if self.cost and usage.cost and usage.cost >= self.cost:
            return f"${self.cost:g} (--max-cost)"
        return None


@dataclass(frozen=True, slots=True)
class Setup:
    """All of a run but its questions."""

    inputs: dict[str, Path]
    """What is still to be copied in, each under its name in the work directory."""
    model: ModelChoice | ModelClient
    limits: Limits
    sandbox: SandboxOptions
    options: TaskOptions
    """As given, with lists for iterators, absolute paths, and a team's content for its file."""

    @classmethod
    def of(cls, options: TaskOptions) -> Self:
        """Raises ConfigurationError, naming what is at fault."""
        for name in options.keys() - TaskOptions.__annotations__.keys():
            raise ConfigurationError(unknown("option", name, TaskOptions.__annotations__))
        settings = Settings.of(sandbox_options(options))
        inputs = _inputs(listed(options.get("files")), settings.work_dir)
        options = options.copy()
        options.pop("expect", None)
        options.pop("check", None)
        options["allow"], options["files"] = list(settings.allow.entries), list(inputs.values())
        options["work_dir"] = settings.work_dir
        if (team := options.get("team")) is not None:
            from ..teams.files import load_team

            options["team"] = load_team(team).plain()
        keep_keys_out(options, filter(None, [*inputs.values(), settings.work_dir]))
        return cls(inputs, _model(options), Limits.of(options), sandbox_options(options), options)


def sandbox_options(options: Mapping[str, Any]) -> SandboxOptions:
    names = options.keys() & SandboxOptions.__annotations__.keys()
    return cast(SandboxOptions, {name: options[name] for name in names})


def keep_keys_out(options: TaskOptions, going_in: Iterable[Path]) -> None:
    """Refuse to hand the sandbox the list of models, if its name would not keep it out."""
    listing = os.path.expanduser(options.get("config") or variable("OAI_CONFIG_LIST"))
    if not os.path.isfile(listing) or why_left_out((path := Path(listing).resolve()).name):
        return
    has_keys = re.search(rb'"(api_key|default_headers)"', path.read_bytes())
    if has_keys and any(path.is_relative_to(it.resolve()) for it in going_in):
        raise ConfigurationError(
            f"{listing} holds keys, and would be copied into the sandbox. "
            "Move it elsewhere, or give it a name that starts with OAI_CONFIG_LIST."
        )


def question_of(text: str, options: TaskOptions) -> QuestionEvent:
    if not text.strip():
        raise ConfigurationError("The task is empty. Say what you want done.")
    if len(text) > _MAX_TASK:
        raise ConfigurationError(
            f"A task may have at most {_MAX_TASK:,} characters. Pass data as a file."
        )
    check = [str(command) for command in listed(options.get("check"))]
    if not all(map(str.strip, check)):
        raise ConfigurationError("A check is empty, and so would always pass. Give a command.")
    expect = [checked_name(name) for name in listed(options.get("expect"))]
    text = text.strip().encode(errors="replace").decode()
    return QuestionEvent(source="user", text=text, expect=expect, check=check)


def listed(paths: Iterable[StrPath] | StrPath | None) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


def _model(options: TaskOptions) -> ModelChoice | ModelClient:
    model = options.get("model")
    if model is None or isinstance(model, str):
        return choose_model(model, base_url=options.get("base_url"), config=options.get("config"))
    return model


def _inputs(files: list[StrPath], work_dir: Path | None) -> dict[str, Path]:
    inputs: dict[str, Path] = {}
    for file in files:
        path = Path(os.path.abspath(os.path.expanduser(file)))
        if not path.exists():
            raise ConfigurationError(f"The input {file} does not exist. Check its path.")
        if not os.access(path, os.R_OK):
            raise ConfigurationError(f"The input {file} cannot be read. Check its permissions.")
        if path.resolve() == work_dir:
            continue
        if inputs.setdefault(checked_name(path.name), path) != path:
            raise ConfigurationError(
                f"Two inputs are named {path.name}: {inputs[path.name]} and {path}. "
                "Rename one, or pass their folders."
            )
        if work_dir and (clash := _overwritten(path, work_dir / path.name)):
            raise ConfigurationError(
                f"Copying {file} into the work directory would overwrite {clash}, which differs. "
                "Remove that, or use another work directory."
            )
    return inputs


def _overwritten(source: Path, target: Path) -> Path | None:
    if not (source.exists() and target.exists()) or target.samefile(source):
        return None
    if source.is_dir() and target.is_dir():
        clashes = (_overwritten(child, target / child.name) for child in source.iterdir())
        return next(filter(None, clashes), None)
    return None if source.is_file() and filecmp.cmp(source, target, shallow=False) else target
