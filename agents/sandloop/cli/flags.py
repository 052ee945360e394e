"""The flags that commands share. None means not given, so each default is written only once."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sandloop_executor.errors import ConfigurationError


def _model(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Model")


def _sandbox(text: str, metavar: str | None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Sandbox")


Model = Annotated[str | None, _model("A model's name, or `local` for one on this machine.", "NAME")]
BaseUrl = Annotated[str | None, _model("An OpenAI-compatible server.", "URL")]
Config = Annotated[str | None, _model("A list of models in OAI_CONFIG_LIST form.", "FILE")]
MaxTurns = Annotated[int | None, _model("The most replies to ask for (8).", "N")]

Backend = Annotated[str | None, _sandbox("docker, native or host (docker, else native).", "NAME")]
Image = Annotated[str | None, _sandbox("default, minimal, or any with Python 3.9+.", "NAME")]
Runtime = Annotated[str | None, _sandbox("A container runtime, such as runsc.", "NAME")]
WorkDir = Annotated[Path | None, _sandbox("The folder to work in (a new one).", "DIR")]
Kernel = Annotated[bool, _sandbox("Keep variables, in a Jupyter kernel.", None, "--kernel")]
Timeout = Annotated[float | None, _sandbox("The time limit of a block (60).", "SECONDS")]
Memory = Annotated[str | None, _sandbox("The memory limit (4g).", "SIZE")]
Cpus = Annotated[float | None, _sandbox("The CPU limit (2).", "N")]
Processes = Annotated[int | None, _sandbox("The limit on processes and threads (256).", "N")]
MaxOutput = Annotated[str | None, _sandbox("How much output of a block is kept (1m).", "SIZE")]
Allow = Annotated[
    list[str] | None, _sandbox("A host to reach, yahoo-finance, or public. Repeatable.", "HOST")
]
Install = Annotated[bool, _sandbox("Let code run `pip install`.", None, "--install")]
Env = Annotated[list[str] | None, _sandbox("A variable for the code. Repeatable.", "NAME=VALUE")]

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]


def given(**flags: object) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def variables(assignments: list[str] | None) -> dict[str, str]:
    for assignment in assignments or ():
        if "=" not in assignment:
            raise ConfigurationError("--env takes NAME=VALUE, and one of them has no '='.")
    return dict(assignment.split("=", 1) for assignment in assignments or ())
