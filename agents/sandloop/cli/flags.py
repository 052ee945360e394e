"""The flags that commands share. One that is not given is not passed on, so that each default is
written only once, in the library."""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

Flags = Mapping[str, Any]
Options = dict[str, Any]

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, its start, or `last`.")]


def _group(panel: str, **flags: tuple[Any, str | None, str]) -> Flags:
    """Each flag is its type, the name of its value, and its help."""
    group = {}
    for name, (kind, metavar, text) in flags.items():
        flag = "--file" if name == "files" else f"--{name.replace('_', '-')}"
        option = typer.Option(
            flag, help=text, metavar=metavar, rich_help_panel=panel, readable=False
        )
        group[name] = Annotated[kind | None, option]
    return group


QUESTION = _group(
    "Task",
    files=(list[Path], "PATH", "A file or folder to copy in. Repeatable."),
    expect=(list[str], "NAME", "A file that the run must write. Repeatable."),
    check=(list[str], "CMD", "A command that must pass, in a fresh sandbox. Repeatable."),
)
MODEL = _group(
    "Model",
    model=(str, "NAME", "A model's name, or `local` for one on this machine."),
    base_url=(str, "URL", "An OpenAI-compatible server."),
    config=(str, "FILE", "A list of models in OAI_CONFIG_LIST form."),
)
LIMITS = _group(
    "Limits",
    max_turns=(int, "N", "The most replies to ask for (8)."),
    max_tokens=(int, "N", "Ask for no more replies after this many tokens."),
    max_cost=(float, "USD", "Ask for no more replies after this cost."),
    deadline=(float, "SECONDS", "Stop after this long."),
    approve=(bool, None, "Ask before running each block."),
)
SANDBOX = _group(
    "Sandbox",
    backend=(str, "NAME", "docker, native, kubernetes or host (docker, else native)."),
    image=(str, "NAME", "default, minimal, or any with Python 3.9+."),
    runtime=(str, "NAME", "A container runtime, such as runsc, or a pod's runtime class."),
    namespace=(str, "NAME", "Where pods go (that of the credentials)."),
    pod_template=(Path, "FILE", "What to add to each pod, in YAML."),
    start_timeout=(float, "SECONDS", "How long to wait for a pod to start (300)."),
    work_dir=(Path, "DIR", "The folder to work in (a new one)."),
    kernel=(bool, None, "Keep variables, in a Jupyter kernel."),
    timeout=(float, "SECONDS", "The time limit of a block (60)."),
    memory=(str, "SIZE", "The memory limit (4g)."),
    cpus=(float, "N", "The CPU limit (2)."),
    processes=(int, "N", "The limit on processes and threads (256)."),
    max_output=(str, "SIZE", "How much output of a block is kept (1m)."),
    allow=(list[str], "HOST", "A host to reach, yahoo-finance, or public. Repeatable."),
    install=(bool, None, "Let code run `pip install`."),
    env=(list[str], "NAME=VALUE", "A variable for the code. Repeatable."),
)


def with_flags(*groups: Flags) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add these flags to a command. It gets those that are given in its `options` argument."""
    flags = {name: annotation for group in groups for name, annotation in group.items()}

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
    if not all("=" in assignment for assignment in assignments):
        raise typer.BadParameter("Give NAME=VALUE.", param_hint="--env")
    return dict(assignment.split("=", 1) for assignment in assignments)
