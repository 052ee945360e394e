"""`sandloop run` and `sandloop resume`."""

from functools import partial
from typing import Annotated

import typer

from . import flags

Interactive = Annotated[
    bool, typer.Option("--interactive", "-i", help="Take follow-up questions afterwards.")
]
Team = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="A team in JSON or YAML, or a ready one: review, analysts, desk or planner.",
    ),
]

_with_task_flags = flags.with_flags(flags.QUESTION, flags.MODEL, flags.LIMITS, flags.SANDBOX)


@_with_task_flags
def run(
    options: flags.Options,
    task: Annotated[str, typer.Argument(metavar="TASK", help="What you want done, in words.")],
    team: Team = None,
    interactive: Interactive = False,
    json: flags.Json = False,
) -> None:
    """Have a model write and run code until a task is done.

    Exit codes: 0 verified or finished, 1 failed, 2 usage or configuration, 3 infrastructure.
    """
    from ..task.solving import begin
    from .following import follow

    if team is not None:
        options["team"] = team
    raise typer.Exit(follow(partial(begin, task), options, as_json=json, interactive=interactive))


@_with_task_flags
def resume(
    options: flags.Options,
    run: flags.RunId,
    message: Annotated[str | None, typer.Argument(metavar="[MESSAGE]", help="A follow-up.")] = None,
    interactive: Interactive = False,
    json: flags.Json = False,
) -> None:
    """Carry on an interrupted run, try a failed one again, or ask a follow-up."""
    from ..task.solving import take_up
    from .following import follow, vet_paths

    work = partial(take_up, run, message, vet=vet_paths)
    raise typer.Exit(follow(work, options, as_json=json, interactive=interactive))
