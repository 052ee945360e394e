"""Following a run from a terminal, to whichever end it comes."""

import asyncio
import json
import os
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any, cast

from sandloop_executor.errors import SandloopError

from .. import ci
from ..events import Emit, Event
from ..programs.paths import refuse_links_in
from ..task import SolveResult
from ..task.options import TaskOptions
from ..task.record import History, RunEndedEvent
from ..task.solving import NextQuestion
from . import exits
from .flags import Options
from .stopping import interrupt_on_signals
from .terminal import Terminal
from .transcript import Transcript

Work = Callable[[TaskOptions, Emit, NextQuestion | None], Coroutine[Any, Any, SolveResult]]


def follow(work: Work, options: Options, *, as_json: bool, interactive: bool = False) -> int:
    """Show the run, and return the exit code. With `as_json`, stdout gets the result alone."""
    result, code = watch(work, options, on_stderr=as_json, interactive=interactive)
    if as_json:
        print(json.dumps(result.model_dump(), default=str))
    return code


def watch(
    work: Work, options: Options, *, on_stderr: bool, interactive: bool = False
) -> tuple[SolveResult, int]:
    """The run's result and the exit code, even if it is interrupted or raises."""
    seen = History()
    concluded: list[str] = []

    def cut_short(reason: str) -> SolveResult:
        return SolveResult.of(
            seen, RunEndedEvent(source="sandloop", status="failed", reason=reason)
        )

    with Terminal(stderr=on_stderr) as terminal:
        transcript = Transcript(terminal)

        def emit(event: Event) -> None:
            seen.add(event)
            transcript.show(event)

        async def next_question(result: SolveResult) -> str:
            transcript.conclude(result)
            concluded.append(result.id)
            with suppress(EOFError):
                return await terminal.ask("\nAnything else? (Enter to end) ")
            return ""

        interrupt_on_signals()
        try:
            ci.check_options(options, interactive)
            vet_paths(options)
            options = _with_input(options, transcript, terminal.console.is_terminal)
            follow_ups = next_question if interactive else None
            result = asyncio.run(work(cast(TaskOptions, options), emit, follow_ups))
        except KeyboardInterrupt:
            result = cut_short("Interrupted. `sandloop resume last` carries on.")
            transcript.conclude(result)
            return result, exits.INTERRUPTED
        except SandloopError as error:
            terminal.error(error)
            transcript.list_files(result := cut_short(str(error)))
            return result, exits.code_for(error)
        if not concluded:
            transcript.conclude(result)
    return result, exits.FAILED if result.status == "failed" else exits.SUCCEEDED


def vet_paths(options: Mapping[str, Any]) -> None:
    """Under CI, refuse what the checkout would decide. It may have changed since a run began."""
    if ci.under_ci():
        ci.check_options({**options, "approve": False})
        refuse_links_in(options)


def _with_input(options: Options, transcript: Transcript, is_watched: bool) -> Options:
    """A pipe is read only for a run that was told to ask."""
    must_ask = options.get("approve")
    if "team" in options:
        from ..teams.files import load_team

        options = options | {"team": load_team(options["team"])}
        must_ask = must_ask or options["team"].has_person
    if ci.under_ci() or not (must_ask or (os.isatty(0) and is_watched)):
        return options
    return options | {"input_func": transcript.ask}
