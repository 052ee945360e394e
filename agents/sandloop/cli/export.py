"""`sandloop export`."""

from pathlib import Path
from typing import Annotated

import typer

from ..text import inert
from . import flags
from .reporting import reported


def export(
    run: flags.RunId,
    to: Annotated[Path, typer.Option(metavar="FILE", help="Ending in .ipynb, .py or .html.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write a stored run as a notebook, a script or a self-contained report."""
    from .. import exports

    with reported():
        typer.echo(inert(exports.export(run, to, overwrite=overwrite)))
