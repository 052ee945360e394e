"""`sandloop image`."""

from typing import Annotated

import typer

from sandloop_executor.errors import SandloopError

from . import exits

app = typer.Typer(help="Manage the sandbox images.", no_args_is_help=True)


@app.command()
def build(
    name: Annotated[str, typer.Argument(help="default or minimal.")] = "default",
    base: Annotated[
        str | None, typer.Option(help="An image with Python to build on.", metavar="IMAGE")
    ] = None,
) -> None:
    """Build an image now, and print its tag. Otherwise it is built on first use."""
    import asyncio
    import threading

    from sandloop_executor.backends import engine
    from sandloop_executor.bridge import in_daemon_thread
    from sandloop_executor.cancellation import to_the_end
    from sandloop_executor.images import build_image

    from .terminal import Terminal

    cancelled = threading.Event()
    with Terminal(stderr=True) as terminal:

        def work() -> str:
            show = terminal.show_progress
            return build_image(
                engine.connect(), name, base=base, on_progress=show, cancelled=cancelled
            )

        try:
            tag = asyncio.run(to_the_end(in_daemon_thread(work), cancelled.set))
        except KeyboardInterrupt:
            raise typer.Exit(exits.INTERRUPTED) from None
        except SandloopError as error:
            terminal.error(error)
            raise typer.Exit(exits.code_for(error)) from None
    print(tag)
