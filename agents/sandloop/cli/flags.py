"""The flags that commands share. One that is not given is not passed on, so that each default is
written only once, in the library."""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from . import flag_tables

Flags = Mapping[str, Any]
Options = dict[str, Any]

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, its start, or `last`.")]


def group(panel: str, **flags: tuple[Any, str | None, str]) -> Flags:
    """Each flag is its type, the name of its value, and its help."""
    annotations = {}
    for name, (kind, metavar, text) in flags.items():
        flag = flag_tables.flag_of(name)
        option = typer.Option(
            flag, help=text, metavar=metavar, rich_help_panel=panel, readable=False
        )
        annotations[name] = Annotated[kind | None, option]
    return annotations


QUESTION = group(
    "Task",
    files=(list[Path], "PATH", "A file or folder to copy in. Repeatable."),
    expect=(list[str], "NAME", "A file that the run must write. Repeatable."),
    check=(list[str], "CMD", "A command that must pass, in a fresh sandbox. Repeatable."),
)
MODEL = group(
    "Model",
    model=(str, "NAME", "A model's name, or `local` for one on this machine."),
    base_url=(str, "URL", "An OpenAI-compatible server."),
    config=(str, "FILE", "A list of models in OAI_CONFIG_LIST form."),
)
LIMITS = group(
    "Limits",
    max_turns=(int, "N", "The most replies to ask for (8)."),
    max_tokens=(int, "N", "Ask for no more replies after this many tokens."),
    max_cost=(float, "USD", "Ask for no more replies after this cost."),
    deadline=(float, "SECONDS", "Stop after this long."),
    approve=(bool, None, "Ask before running each block."),
)
SANDBOX = group("Sandbox", **flag_tables.SANDBOX)


def with_flags(*groups: Flags) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add these flags to a command. It gets those that are given in its `options` argument."""
    flags = {name: annotation for each in groups for name, annotation in each.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {name: it for name in flags if (it := arguments.pop(name)) is not None}
            if "env" in given:
                given["env"] = _variables(given["env"])
            command(options=given, **arguments)

        own = [it for it in inspect.signature(command).parameters.values() if it.name != "options"]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in flags.items()
        ]
        wrapper.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        wrapper.__annotations__ = {it.name: it.annotation for it in [*own, *added]}
        return wrapper

    return decorate


def _variables(assignments: list[str]) -> dict[str, str]:
    try:
        return flag_tables.variables(assignments)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--env") from None
