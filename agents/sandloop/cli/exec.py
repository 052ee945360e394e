"""`sandloop exec`."""

import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from . import exits, flags, project_flags


class Command(TyperCommand):
    """Keeps what follows `--` as it is, and a usage error's exit code apart from a program's."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[at + 1 :] if args[at:] else None
        try:
            return super().parse_args(ctx, args[:at])
        except Exception as error:
            if getattr(error, "exit_code", None) == exits.MISCONFIGURED:
                vars(error)["exit_code"] = exits.NOT_THE_PROGRAM
            raise

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.Exit:
            raise
        except typer.BadParameter as error:
            vars(error)["exit_code"] = exits.NOT_THE_PROGRAM
            raise
        except BrokenPipeError:
            raise typer.Exit(exits.BROKEN_PIPE) from None
        except Exception:
            sys.excepthook(*sys.exc_info())
            raise typer.Exit(exits.NOT_THE_PROGRAM) from None


@flags.with_flags(project_flags.PROJECT, project_flags.SANDBOX)
def exec(
    options: flags.Options,
    context: typer.Context,
    script: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE [ARG] | -- CMD", help="With none, or `-`: stdin."),
    ] = None,
    code: Annotated[str | None, typer.Option("-c", metavar="CODE", help="The code to run.")] = None,
    language: Annotated[
        str | None, typer.Option(metavar="NAME", help="python, sh or javascript (python).")
    ] = None,
    stdin: Annotated[
        bool, typer.Option("--stdin", "-i", help="Pass stdin on. Otherwise it is closed.")
    ] = False,
    expect: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A file, folder or pattern to bring back. Repeatable."),
    ] = None,
    json: flags.Json = False,
) -> None:
    """Run a file, some code or a command in a new sandbox. It needs no model.

    The exit code is the program's; 124 on a timeout; 125 if Sandloop itself fails.
    """
    from .executing import Invocation, execute

    invocation = Invocation(script or [], context.meta["command"], code, language, stdin)
    raise typer.Exit(execute(invocation, expect or [], options, as_json=json))
