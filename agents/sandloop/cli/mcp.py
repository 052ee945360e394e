"""`sandloop mcp`."""

import typer

from sandloop_executor.errors import SandloopError
from sandloop_executor.extras import needing

from . import exits, flags


@flags.with_flags(flags.SANDBOX)
def mcp(options: flags.Options) -> None:
    """Offer one lasting sandbox to an MCP client, over stdin and stdout."""
    import asyncio

    from sandloop_executor.sandbox import AsyncSandbox

    from .terminal import Terminal

    terminal = Terminal(stderr=True)
    try:
        with needing("mcp", "The MCP server"):
            from ..mcp_server import serve

        asyncio.run(serve(AsyncSandbox(on_progress=terminal.show_progress, **options)))
    except KeyboardInterrupt:
        raise typer.Exit(exits.INTERRUPTED) from None
    except SandloopError as error:
        terminal.error(error)
        raise typer.Exit(exits.code_for(error)) from None
