"""Which options go into the run store, and putting them back together. Secrets stay out."""

import os
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from sandloop_executor.errors import ConfigurationError

from .options import Setup, TaskOptions, listed
from .record import History, RunCreatedEvent

_OF_THE_MODEL = ("model", "base_url", "config")
_FLAGS = {"env": "--env", "model": "--model", "base_url": "--base-url", "config": "--config"}


def describe_run(run: str, kind: str, setup: Setup) -> RunCreatedEvent:
    options: dict[str, Any] = {
        name: value
        for name, value in setup.options.items()
        if value is not None and name != "input_func"
    }
    withheld = [name for name, value in options.items() if _may_be_secret(name, value)]
    if "config" in options:
        options["config"] = Path(options["config"]).expanduser().absolute()
    kept = {name: value for name, value in options.items() if name not in withheld}
    return RunCreatedEvent(source="sandloop", id=run, kind=kind, options=kept, withheld=withheld)


def options_to_resume(history: History, given: TaskOptions) -> TaskOptions:
    """The run's own options, under those that are given now."""
    options, withheld = history.options(), set(history.created.withheld)
    if given.get("model") or given.get("config"):
        withheld -= set(_OF_THE_MODEL)
        options = {name: value for name, value in options.items() if name not in _OF_THE_MODEL}
    if missing := sorted(withheld - given.keys()):
        raise ConfigurationError(
            f"Run {history.created.id} was given {' and '.join(_FLAGS[name] for name in missing)}, "
            "which may hold secrets and so was not stored. Give it again."
        )
    # What has been copied in may have been changed since, and must stay as it is.
    folder = Path(options.get("work_dir") or os.devnull)
    files = [file for file in options["files"] if not (folder / Path(file).name).exists()]
    merged = options | dict(given)
    merged["files"] = [*files, *listed(given.get("files"))]
    return cast(TaskOptions, merged)


def _may_be_secret(name: str, value: Any) -> bool:
    match name:
        case "env":
            return bool(value)
        case "model":
            return not isinstance(value, str)
        case "config":
            return not os.path.isfile(os.path.expanduser(value))
        case "base_url":
            url = urlsplit(value)
            return bool(url.query or "@" in url.netloc)
    return False
