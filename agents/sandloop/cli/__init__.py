"""The `sandloop` command. It loads only the subcommand that is named, and typer only to parse."""

import atexit
import gc
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

from ..ci import under_ci
from . import exits

if TYPE_CHECKING:
    from typer import Typer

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
    name, *arguments = sys.argv[1:] or [""]
    atexit.register(gc.freeze)  # Collecting at the exit would be a tenth of a brief command's time.
    if under_ci() and name != "mcp":  # Its stdout is a protocol, and no log.
        from .streams import guard_the_log

        guard_the_log()
    if name == "exec":
        sys.exit(_command(name)(arguments))
    if name == "runs" and not arguments:  # With nothing to parse, it takes half the time.
        _unparsed(name)
    if name in _MODULES:
        _application(name)(prog_name="sandloop")
    if name in ("", "--help", "-h"):
        print(_help())
        sys.exit(exits.SUCCEEDED if name else exits.MISCONFIGURED)
    from sandloop_executor.options import unknown

    print(f"error: {unknown('command', name, _MODULES)}", file=sys.stderr)
    sys.exit(exits.MISCONFIGURED)


def _command(name: str) -> Any:
    module = import_module(f".{_MODULES[name]}", __name__)
    return getattr(module, name, None) or module.app


def _unparsed(name: str) -> NoReturn:
    from typer import Exit

    try:
        sys.exit(_command(name)())
    except Exit as ending:
        sys.exit(ending.exit_code)
    except BrokenPipeError:
        sys.exit(exits.BROKEN_PIPE)


def _application(*names: str) -> "Typer":
    from typer import Typer

    app = Typer(callback=lambda: None, add_completion=False, pretty_exceptions_enable=False)
    for name in names:
        if isinstance(command := _command(name), Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _help() -> str:
    lines = ["Usage: sandloop COMMAND [ARGS]...", "", _ABOUT, "", "Commands:"]
    for name in _MODULES:
        command = _command(name)
        about = command.info.help if hasattr(command, "info") else command.__doc__ or ""
        lines.append(f"  {name:<8}" + " ".join(about.partition("\n\n")[0].split()))
    return "\n".join([*lines, "", "`sandloop COMMAND --help` lists a command's options."])


def __getattr__(name: str) -> "Typer":
    """`app`: all the commands that typer parses, as one."""
    if name == "app":
        return _application(*(it for it in _MODULES if it != "exec"))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
