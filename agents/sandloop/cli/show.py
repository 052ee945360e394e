"""`sandloop show`."""

from json import dumps
from typing import TYPE_CHECKING, Any

from . import flags
from .reporting import reported

if TYPE_CHECKING:
    from ..recording import Recording


def show(run: flags.RunId, json: flags.Json = False) -> None:
    """Show a stored run: each question, the code, its output and the verdict."""
    from ..recording import Recording

    with reported():
        recording = Recording.load(run)
    if json:
        print(dumps(_as_json(recording)))
    else:
        _print(recording)


def _as_json(recording: "Recording") -> dict[str, Any]:
    from ..task.record import CheckpointEvent

    events = (it for it in recording.history.events if not isinstance(it, CheckpointEvent))
    return {
        "id": recording.id,
        "status": recording.chapters[-1].status,
        "work_dir": recording.work_dir and str(recording.work_dir),
        "usage": recording.usage.model_dump(),
        "events": [event.dump() for event in events],
    }


def _print(recording: "Recording") -> None:
    from .. import events
    from ..recording import spending
    from ..task import SolveResult
    from ..task.record import History
    from .terminal import Terminal
    from .transcript import Transcript

    terminal = Terminal()
    transcript, so_far = Transcript(terminal), History([recording.history.created])
    for number, chapter in enumerate(recording.chapters):
        terminal.line("\n" * bool(number), ("> ", "cyan"), (chapter.question.text, "bold"))
        for event in chapter.history.events:
            # The transcript also reads the events that only show progress, which are not stored.
            if isinstance(event, events.ModelReply):
                transcript.show(events.TurnStartedEvent(source=event.source))
            elif isinstance(event, events.CodeExecutionEvent):
                output = events.CodeOutputEvent(source=event.source, content=event.result.output)
                transcript.show(output)
            transcript.show(event)
            so_far.add(event)
        if chapter.ended:
            transcript.conclude(SolveResult.of(so_far, chapter.ended))
        else:
            spent = spending(chapter.history)
            terminal.line("\n", (chapter.status, "bold yellow"), (f" ({spent})", "dim"))
    if len(recording.chapters) > 1:
        terminal.line("\n", (f"In all: {spending(recording.history)}", "dim"))
    if recording.chapters[-1].status == "interrupted":
        terminal.line(f"`sandloop resume {recording.id}` carries on.")
