"""`sandloop run`."""

from pathlib import Path
from typing import Annotated

import typer

from . import flags


def run(
    task: Annotated[str, typer.Argument(help="What you want done, in words.")],
    file: Annotated[
        list[Path] | None,
        typer.Option(
            help="A file or folder to copy in. Repeatable.", metavar="PATH", readable=False
        ),
    ] = None,
    expect: Annotated[
        list[str] | None,
        typer.Option(help="A file that the run must write. Repeatable.", metavar="NAME"),
    ] = None,
    json: flags.Json = False,
    model: flags.Model = None,
    base_url: flags.BaseUrl = None,
    config: flags.Config = None,
    max_turns: flags.MaxTurns = None,
    backend: flags.Backend = None,
    image: flags.Image = None,
    runtime: flags.Runtime = None,
    work_dir: flags.WorkDir = None,
    kernel: flags.Kernel = False,
    timeout: flags.Timeout = None,
    memory: flags.Memory = None,
    cpus: flags.Cpus = None,
    processes: flags.Processes = None,
    max_output: flags.MaxOutput = None,
    allow: flags.Allow = None,
    install: flags.Install = False,
    env: flags.Env = None,
) -> None:
    """Have a model write and run code until a task is done.

    Exit codes: 0 verified or finished, 1 failed, 2 usage or configuration, 3 infrastructure.
    """
    options = flags.given(**locals())
    del options["task"], options["json"]
    options["files"] = options.pop("file", [])

    from ..task import solve_stream
    from .following import Stream, follow

    def events() -> Stream:
        options["env"] = flags.variables(env)
        return solve_stream(task, **options)

    raise typer.Exit(follow(events, as_json=json))
