"""`sandloop fix`."""

import sys
from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from . import exits, flags

_SANDBOX = {name: it for name, it in flags.SANDBOX.items() if name not in ("kernel", "install")}


@flags.with_flags(flags.MODEL, flags.LIMITS, _SANDBOX)
def fix(
    options: flags.Options,
    check: Annotated[
        list[str], typer.Option(metavar="CMD", help="The command that should pass. Repeatable.")
    ],
    path: Annotated[Path, typer.Argument(metavar="[PATH]", help="The repository.")] = Path(),
    task: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What is wrong, in words.")
    ] = None,
    setup: Annotated[
        str | None, typer.Option(metavar="CMD", help="Installs what the check needs.")
    ] = None,
    expect: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A test, data or settings file that may be changed."),
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Make the changes in PATH too.")] = False,
    json: flags.Json = False,
) -> None:
    """Have a model repair a copy of a repository until a check passes, and print the patch.

    Exit codes: 0 verified, 1 failed or not applied, 2 usage or environment, 3 infrastructure.
    """
    from ..repair import FixResult
    from ..repair.fixing import begin_fix
    from ..repair.patch import ApplyError, encoded
    from ..text import inert
    from .following import watch
    from .reporting import reported
    from .streams import print_exactly
    from .terminal import Terminal

    result, code = watch(
        lambda given, emit, _: begin_fix(path, task, setup, given, emit),
        options | {"check": check, "expect": expect or []},
        on_stderr=True,
    )
    patch, applied = result.patch if isinstance(result, FixResult) else "", False
    if apply and patch and isinstance(result, FixResult):
        try:
            result.apply()
            applied = True
            Terminal(stderr=True).line(f"Applied to {path.resolve()}.")
        except ApplyError as error:
            Terminal(stderr=True).error(error)
            code = exits.FAILED
    if json:
        print(dumps(result.model_dump() | {"patch": patch, "applied": applied}, default=str))
    else:
        with reported():
            print_exactly(encoded(inert(patch) if sys.stdout.isatty() else patch))
    raise typer.Exit(code)
