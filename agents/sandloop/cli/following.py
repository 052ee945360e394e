"""Following a run from a terminal, to whichever end it comes."""

import asyncio
import json
import signal
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from sandloop_executor.errors import SandloopError

from ..events import CodeExecutionEvent, Event, ModelReply
from ..models import Usage
from ..task import RunStartedEvent, SolveResult
from . import exits
from .terminal import Terminal
from .transcript import Transcript

Stream = AsyncGenerator[Event | SolveResult, None]


def follow(start: Callable[[], Stream], as_json: bool) -> int:
    """Show the run, and return the exit code. With `as_json`, stdout gets the result alone."""
    so_far = _SoFar()
    with Terminal(stderr=as_json) as terminal:
        transcript = Transcript(terminal)

        async def watch() -> SolveResult:
            async with aclosing(start()) as events:
                async for event in events:
                    if isinstance(event, SolveResult):
                        return event
                    so_far.note(event)
                    transcript.show(event)
            raise AssertionError("A run ends with its result.")

        try:
            signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
            result = asyncio.run(watch())
            code = exits.FAILED if result.status == "failed" else exits.SUCCEEDED
            transcript.conclude(result)
        except KeyboardInterrupt:
            result, code = so_far.cut_short("Interrupted."), exits.INTERRUPTED
            transcript.conclude(result)
        except SandloopError as error:
            result, code = so_far.cut_short(str(error)), exits.code_for(error)
            terminal.error(error)
            transcript.list_files(result)
    if as_json:
        print(json.dumps(result.model_dump(), default=str))
    return code


class _SoFar:
    """Enough of a run to account for it if it never gives a result."""

    def __init__(self) -> None:
        self._start: RunStartedEvent | None = None
        self._usages: list[Usage] = []
        self._files: set[str] = set()

    def note(self, event: Event) -> None:
        match event:
            case RunStartedEvent():
                self._start = event
            case ModelReply():
                self._usages.append(event.models_usage or Usage())
            case CodeExecutionEvent():
                self._files.update(event.result.files)

    def cut_short(self, reason: str) -> SolveResult:
        folder = self._start.work_dir if self._start and self._start.work_dir.exists() else None
        return SolveResult(
            id=self._start.id if self._start else "",
            status="failed",
            reason=reason,
            answer="",
            turns=len(self._usages),
            files=sorted(name for name in self._files if folder and (folder / name).exists()),
            work_dir=folder,
            usage=sum(self._usages, Usage()),
        )
