"""`sandloop replay`."""

from typing import TYPE_CHECKING, cast

import typer

from . import exits, flags
from .reporting import reported

if TYPE_CHECKING:
    from ..replaying import ReplayResult
    from .terminal import Terminal

_LISTED = 20
_INPUT_STATES = {
    "changed": "has changed since the run",
    "gone": "is gone",
    "new": "is new",
    "overwritten": "was overwritten by the run itself, so the replay began with its last content",
}


@flags.with_flags({name: flag for name, flag in flags.SANDBOX.items() if name != "work_dir"})
def replay(options: flags.Options, run: flags.RunId, json: flags.Json = False) -> None:
    """Run a stored run's code again, with no model, and say whether its results still hold.

    Exit codes: 0 they hold, 1 something differs, 2 usage or configuration, 3 infrastructure.
    """
    import asyncio

    from rich.spinner import Spinner

    from sandloop_executor.options import SandboxOptions

    from ..events import Event, ProgressEvent
    from ..recording import Recording
    from ..replaying.replayer import Replayer
    from .stopping import interrupt_on_signals
    from .terminal import Terminal

    interrupt_on_signals()
    with reported(), Terminal(stderr=json) as terminal:

        def emit(event: Event) -> None:
            if isinstance(event, ProgressEvent):
                terminal.show_progress(event.progress)

        recording = Recording.load(run)
        terminal.show_activity(Spinner("dots", "Replaying"))
        result = asyncio.run(Replayer(recording, cast(SandboxOptions, options), emit).run())
        terminal.show_activity(None)
        _conclude(result, recording.chapters[-1].status, terminal)
    if json:
        print(result.model_dump_json())
    raise typer.Exit(exits.SUCCEEDED if result.holds else exits.FAILED)


def _conclude(result: "ReplayResult", status: str, terminal: "Terminal") -> None:
    inputs = [f"The input {name} {_INPUT_STATES[it]}." for name, it in result.inputs.items()]
    differences = [str(difference) for difference in result.differences]
    for mark, lines in ((("- ", "yellow"), inputs), (("✗ ", "red"), differences)):
        for line in lines[:_LISTED]:
            terminal.line(mark, line)
        if rest := lines[_LISTED:]:
            terminal.line(mark, f"{len(rest):,} more, which --json lists.")
    blocks = f"{result.blocks} block{'s' * (result.blocks != 1)}"
    which = (f" (run {result.id}, {status})", "dim")
    if result.holds:
        terminal.line(("holds", "bold green"), f": {blocks} gave the recorded results.", which)
    else:
        count = f"{len(differences)} difference{'s' * (len(differences) != 1)}"
        terminal.line(("differs", "bold red"), f": {count} in {blocks}.", which)
    if result.work_dir:
        terminal.line("  The replay's files: ", (str(result.work_dir), "cyan"))
