"""Which options go into the run store, and putting them back together. Secrets stay out."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.guest.tree import why_left_out
from sandloop_executor.options import SandboxOptions

from ..models import HostedModel
from ..models.choice import is_local
from .options import Setup, TaskOptions, listed, sandbox_options
from .record import History, OptionsChangedEvent, RunCreatedEvent, RunStartedEvent

_OF_THE_MODEL = {"model", "base_url", "config"}


def describe_run(run: str, kind: str, setup: Setup) -> RunCreatedEvent:
    options: dict[str, Any] = {
        name: value
        for name, value in setup.options.items()
        if value is not None and name not in ("input_func", "widen")
    }
    withheld = sorted(name for name, it in options.items() if _may_be_secret(name, it, setup))
    kept = {name: value for name, value in options.items() if name not in withheld}
    if kept.get("config"):
        kept["config"] = Path(kept["config"]).expanduser().absolute()
    return RunCreatedEvent(source="sandloop", id=run, kind=kind, options=kept, withheld=withheld)


def change_of_options(history: History, setup: Setup) -> OptionsChangedEvent | None:
    """If `setup` differs from what the run has come to have, the event that says so."""
    had = history.options()
    now = describe_run("", "", setup)
    known = {Path(file).name: Path(file) for file in had.get("files", ())}
    files = list(({path.name: path for path in setup.inputs.values()} | known).values())
    event = partial(OptionsChangedEvent, source="user")
    changed = event(options=now.options | {"files": files}, withheld=now.withheld)
    as_it_was = event(options=had, withheld=sorted(history.withheld()))
    return changed if changed.dump() != as_it_was.dump() else None


def options_to_resume(history: History, given: TaskOptions) -> TaskOptions:
    """The run's own options, under those that are given now."""
    options, withheld = history.options(), history.withheld()
    # A new name alone is asked of the old server: the history must not drift to another provider.
    model = given.get("model")
    is_elsewhere = given.get("base_url") or not isinstance(model, str) or is_local(model)
    if given.get("config") or (model and is_elsewhere):
        withheld -= _OF_THE_MODEL
        options = {name: value for name, value in options.items() if name not in _OF_THE_MODEL}
    _require(withheld, given, history)
    files = [Path(file) for file in options["files"]]
    if started := history.last(RunStartedEvent):
        files = _still_to_put(files, started.work_dir)
    merged = options | dict(given)
    merged["files"] = [*files, *listed(given.get("files"))]
    return cast(TaskOptions, merged)


def options_to_replay(
    history: History, given: SandboxOptions, since: OptionsChangedEvent | None = None
) -> SandboxOptions:
    """The sandbox that the run began with, or had `since`, under the options that are given now."""
    if given.get("work_dir"):
        raise ConfigurationError("A replay always works in a new folder. Leave `work_dir` out.")
    _require(history.withheld() - _OF_THE_MODEL, given, history)
    backend = given.get("backend") or history.options().get("backend")
    if backend == "host" and not given.get("backend"):
        raise ConfigurationError(
            f"Run {history.created.id} used the host backend, where nothing keeps its code from "
            "your files. Name a backend with --backend."
        )
    settled = {"backend": backend, "work_dir": None}
    return sandbox_options({**(since or history.created).options, **given, **settled})


def _require(withheld: set[str], given: Mapping[str, object], history: History) -> None:
    if flags := [f"--{name.replace('_', '-')}" for name in sorted(withheld - given.keys())]:
        raise ConfigurationError(
            f"Run {history.created.id} was given {' and '.join(flags)}, "
            "which may hold secrets and so was not stored. Give it again."
        )


def _still_to_put(files: Iterable[Path], work_dir: Path) -> list[Path]:
    """What has been copied in may have been changed since, and must stay as it is."""
    wanted = []
    for file in files:
        if not (copy := work_dir / file.name).exists():
            wanted.append(file)
        elif why_left_out(file.name):
            wanted.append(copy)  # Such a file enters a sandbox only if it is named.
    return wanted


def _may_be_secret(name: str, value: Any, setup: Setup) -> bool:
    match name:
        case "model":
            return not isinstance(value, str)
        case "env" | "config" | "base_url" if not value:
            return False
        case "env":
            return True
        case "config":
            return not os.path.isfile(os.path.expanduser(value))
        case "base_url":
            if not isinstance(setup.model, HostedModel) or any(it in value for it in "@?#"):
                return True
            path: str = urlsplit(value).path  # Some gateways take the key there.
            return setup.model.endpoint.redact(path) != path
    return False
