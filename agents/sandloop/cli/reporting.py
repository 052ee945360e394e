"""Ending a command that cannot go on."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from sandloop_executor.errors import SandloopError

from ..text import inert
from . import exits


@contextmanager
def reported() -> Iterator[None]:
    """Turn a SandloopError into its message on stderr and its exit code."""
    try:
        yield
    except SandloopError as error:
        typer.echo(typer.style("error: ", fg="red", bold=True) + inert(error), err=True)
        raise typer.Exit(exits.code_for(error)) from None
    except KeyboardInterrupt:
        raise typer.Exit(exits.INTERRUPTED) from None
