"""A task's options: as callers write them, and checked before anything starts."""

import filecmp
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import SandboxOptions, Settings, positive, unknown
from sandloop_executor.workdir import checked_name

from ..models import ModelChoice, ModelClient, choose_model

StrPath = str | os.PathLike[str]

_MAX_TASK = 200_000


class TaskOptions(SandboxOptions, total=False):
    """The keyword arguments of `solve`. docs/tasks.md gives each one's meaning and default."""

    files: Iterable[StrPath]
    expect: Iterable[StrPath]
    model: str | ModelClient | None
    base_url: str | None
    config: str | Path | None
    max_turns: int


@dataclass(frozen=True, slots=True)
class Task:
    text: str
    inputs: dict[str, Path]
    """Each under its name in the work directory."""
    expect: list[str]
    model: ModelChoice | ModelClient
    max_turns: int
    sandbox: SandboxOptions

    @classmethod
    def of(cls, text: str, options: TaskOptions) -> Self:
        """Raises ConfigurationError, naming what is at fault."""
        for name in options.keys() - TaskOptions.__annotations__.keys():
            raise ConfigurationError(unknown("option", name, TaskOptions.__annotations__))
        if not text.strip():
            raise ConfigurationError("The task is empty. Say what you want done.")
        if len(text) > _MAX_TASK:
            raise ConfigurationError(
                f"A task may have at most {_MAX_TASK:,} characters. Pass data as a file."
            )
        for_sandbox = {
            key: it for key, it in options.items() if key in SandboxOptions.__annotations__
        }
        sandbox = cast(SandboxOptions, for_sandbox)
        settings = Settings.of(sandbox)
        sandbox["allow"] = settings.allow.entries  # It may have been an iterator.
        return cls(
            text=text.strip(),
            inputs=_inputs(_listed(options.get("files")), settings.work_dir),
            expect=[checked_name(name) for name in _listed(options.get("expect"))],
            model=_model(options),
            max_turns=int(positive("max_turns", options.get("max_turns", 8), least=1)),
            sandbox=sandbox,
        )


def _listed(paths: Iterable[StrPath] | StrPath | None) -> list[StrPath]:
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
