"""The flags by which `exec` and `batch` are given a project."""

from typing import Annotated, Any

import typer

from . import flags


def _flag(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Files and packages")


# Paths stay text, since `DIR/.` is not `DIR` here.
PROJECT: flags.Flags = {
    "files": Annotated[
        list[str] | None,
        _flag(
            "--file", "PATH", "A file or folder to copy in; `.` for all that is here. Repeatable."
        ),
    ],
    "out": Annotated[str | None, _flag("--out", "DIR", "Where the expected files go.")],
    "setup": Annotated[
        str | None, _flag("--setup", "CMD", "Installs dependencies first. Its work is cached.")
    ],
    "setup_files": Annotated[
        list[str] | None,
        _flag(
            "--setup-file", "NAME", "Show the setup only this copied file or folder. Repeatable."
        ),
    ],
    "setup_allow": Annotated[
        list[str] | None,
        _flag("--setup-allow", "HOST", "A host that the setup alone may reach. Repeatable."),
    ],
}
SANDBOX: flags.Flags = {name: it for name, it in flags.SANDBOX.items() if name != "kernel"}
