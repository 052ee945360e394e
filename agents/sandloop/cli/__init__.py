"""The `sandloop` command. Only the subcommand that is named is loaded."""

import sys
from collections.abc import Iterable
from importlib import import_module

import typer

from ..ci import under_ci

_ABOUT = "A model writes code, a sandbox runs it, and the loop ends when the result is checked."
_MODULES = {
    "run": "run",
    "fix": "fix",
    "exec": "exec",
    "batch": "batch",
    "runs": "runs",
    "show": "show",
    "resume": "run",
    "replay": "replay",
    "export": "export",
    "delete": "runs",
    "serve": "serve",
    "mcp": "mcp",
    "doctor": "doctor",
    "image": "image",
}
"""Each has a function named as the command is, or else a group of commands as `app`."""


def main() -> None:
    name = sys.argv[1] if sys.argv[1:] else ""
    if under_ci() and name != "mcp":  # Its stdout is a protocol, and no log.
        from .streams import guard_the_log

        guard_the_log()
    if name in _MODULES:
        application([name])(prog_name="sandloop")
    else:  # A list of commands is not worth the time that rich takes to load.
        application(_MODULES, rich_markup_mode=None)(prog_name="sandloop")


def application(names: Iterable[str] = _MODULES, **style: None) -> typer.Typer:
    app = typer.Typer(
        help=_ABOUT,
        callback=lambda: None,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        **style,
    )
    for name in names:
        module = vars(import_module(f".{_MODULES[name]}", __name__))
        if name in module:
            app.command(name, cls=module.get("Command"))(module[name])
        else:
            app.add_typer(module["app"], name=name)
    return app


def __getattr__(name: str) -> typer.Typer:
    if name == "app":
        return application()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
