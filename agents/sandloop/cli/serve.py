"""`sandloop serve`."""

import os
from typing import Annotated, Any, cast

import typer

from . import flags
from .reporting import reported

_CAPACITY = flags.group(
    "Capacity",
    pool=(int, "N", "One-use sandboxes kept ready, and run at a time (4)."),
    max_queue=(int, "N", "Blocks and uploads that may be running or waiting (100)."),
    max_sandboxes=(int, "N", "Lasting sandboxes (16)."),
    max_runs=(int, "N", "Runs going on at a time (4)."),
    max_streams=(int, "N", "Open event streams and downloads (200)."),
    max_body=(str, "SIZE", "The size of a JSON body (8m)."),
    max_upload=(str, "SIZE", "The size of one request's uploads (256m)."),
    idle=(float, "SECONDS", "How long a sandbox, or a run's question, may be left alone (900)."),
    drain=(float, "SECONDS", "How long work may go on after SIGTERM (25)."),
)
_SANDBOX = {name: flag for name, flag in flags.SANDBOX.items() if name != "work_dir"}


@flags.with_flags(_CAPACITY, flags.MODEL, flags.LIMITS, _SANDBOX)
def serve(
    options: flags.Options,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any that is free.")
    ] = 8765,
    allowed_host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            envvar="SANDLOOP_ALLOWED_HOSTS",
            help="A name that clients reach it by, besides localhost and addresses. Repeatable.",
        ),
    ] = None,
) -> None:
    """Serve the HTTP API and Studio. Requests can narrow these options, and never widen them.

    Clients send the token in SANDLOOP_TOKEN. Without that, one is made and printed.
    """
    import asyncio
    import secrets

    from sandloop_executor.options import size

    from ..service import server
    from ..service.config import Capacity, ServiceConfig
    from ..task.options import TaskOptions
    from .stopping import interrupt_on_signals

    # Taken out of the environment, so that nothing that the server starts inherits it.
    given = os.environ.pop("SANDLOOP_TOKEN", "").strip()
    token = given or secrets.token_urlsafe(32)

    def announce(port: int) -> None:
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        typer.echo(f"API:    {url}/v1")
        typer.echo(f"Studio: {url}/" + ("" if given else f"#token={token}"))
        typer.echo(f"Token:  {'the one in SANDLOOP_TOKEN' if given else token}")

    with reported():
        limits: dict[str, Any] = {name: options.pop(name) for name in options.keys() & _CAPACITY}
        for name in limits.keys() & {"max_body", "max_upload"}:
            limits[name] = size(name, limits[name], least=1024)
        names = [*(allowed_host or ()), *[host] * (":" not in host)]
        config = ServiceConfig(token, names, Capacity(**limits), cast(TaskOptions, options))
        interrupt_on_signals()
        asyncio.run(server.serve(config, host, port, announce))
