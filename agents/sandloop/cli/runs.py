"""`sandloop runs` and `sandloop delete`. They need only the store, and so start quickly."""

import dataclasses
import shutil
import time
from json import dumps
from typing import TYPE_CHECKING, Annotated

import typer

from ..text import inert
from . import flags
from .reporting import reported

if TYPE_CHECKING:
    from ..store import RunSummary

_ROW = "{:<12}  {:<16}  {:<11}  {:>5}  {:>7}  {:>8}  "
_COLOURS = {"verified": "green", "finished": "green", "failed": "red"}
_SHORTEST_TASK = 24
_DAY = 24 * 60 * 60


def runs(
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many to list.")] = 20,
    json: flags.Json = False,
) -> None:
    """List the stored runs, latest first."""
    from ..store import RunStore

    with reported(), RunStore() as store:
        summaries = store.summaries(min(limit, 2**62))
    if json:
        print(dumps({"runs": [dataclasses.asdict(summary) for summary in summaries]}))
    elif summaries:
        header = _ROW.format("ID", "STARTED", "STATUS", "TURNS", "TOKENS", "COST")
        room = max(shutil.get_terminal_size((160, 0)).columns - len(header), _SHORTEST_TASK)
        rows = (_row(summary, room) for summary in summaries)
        typer.echo("\n".join([typer.style(f"{header}TASK", dim=True), *rows]))
    else:
        typer.echo("There are no runs yet. Start one with `sandloop run`.")


def delete(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Ids, their starts, or `last`.")
    ] = None,
    older_than: Annotated[
        float | None, typer.Option(min=0, metavar="DAYS", help="Every run idle for this long.")
    ] = None,
) -> None:
    """Delete stored runs, and the work directories made for them. One that you named stays."""
    from ..store import RunStore

    if bool(names) == (older_than is not None):
        raise typer.BadParameter("Give either the runs to delete, or --older-than.")
    with reported(), RunStore() as store:
        if older_than is None:
            doomed = list(dict.fromkeys(map(store.find, names or ())))
        else:
            doomed = store.idle_since(time.time() - older_than * _DAY)
        store.delete(doomed)
    typer.echo(f"Deleted {len(doomed)} run{'s' * (len(doomed) != 1)}.")


def _row(run: "RunSummary", room: int) -> str:
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started))
    cost = "unknown" if run.cost is None else f"${run.cost:.4f}" if run.cost else "free"
    status = typer.style(inert(run.status).ljust(11), fg=_COLOURS.get(run.status, "yellow"))
    task = inert(" ".join(run.task[: 4 * room].split()))
    cut = task if len(task) <= room else f"{task[: room - 3]}..."
    return _ROW.format(inert(run.id), started, status, run.turns, f"{run.tokens:,}", cost) + cut
