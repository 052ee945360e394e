"""`sandloop mcp`."""

import typer

from sandloop_executor.errors import SandloopError
from sandloop_executor.extras import needing

from . import exits, flags

_MAX_OUTPUT = "64k"
"""All of it goes into a model's context, and clients refuse a long result."""


@flags.with_flags(flags.SANDBOX)
def mcp(options: flags.Options) -> None:
    """Offer one lasting sandbox to an MCP client, over stdin and stdout."""
    import asyncio
    import signal

    from sandloop_executor.sandbox import AsyncSandbox

    from .terminal import Terminal

    # Nothing can interrupt the SDK's read of stdin, and a sandbox ends with its owner anyway.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    options.setdefault("max_output", _MAX_OUTPUT)
    terminal = Terminal(stderr=True)
    try:
        with needing("mcp", "The MCP server"):
            from ..mcp_server import serve

        asyncio.run(serve(AsyncSandbox(on_progress=terminal.show_progress, **options)))
    except SandloopError as error:
        terminal.error(error)
        raise typer.Exit(exits.code_for(error)) from None
