"""Reading stored runs for clients. All of it blocks: use a thread.

The store is shared with the command, whose runs may have worked in any folder of the user's.
"""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from sandloop_executor.home import sandloop_home

from ..events import CodeExecutionEvent, NoticeEvent
from ..exports import export
from ..recording import Recording
from ..store import RunStore
from ..task import SolveResult
from ..task.record import RunEndedEvent
from . import files
from .flight import SOURCE
from .refusals import NotFound, TooWide
from .schemas import FileList, RunState

_CUT_SHORT = "Its process ended before it did."


def count(store: RunStore, run: str) -> int:
    """How many events it has. Only a whole id finds a run: raises NotFound."""
    if stored := store.count(run):
        return stored
    raise NotFound(f"There is no run {run[:40]!r}. GET /v1/runs lists them.")


def load(store: RunStore, run: str) -> Recording:
    count(store, run)
    return Recording.load(run)


def state(recording: Recording) -> RunState:
    chapter = recording.chapters[-1]
    ended = chapter.ended or RunEndedEvent(source=SOURCE, status="failed", reason="")
    facts = SolveResult.of(recording.history, ended).model_dump(exclude={"work_dir"})
    if chapter.status == "interrupted":
        last = recording.history.events[-1]
        is_explained = isinstance(last, NoticeEvent) and last.source == SOURCE
        facts["reason"] = last.dump()["content"] if is_explained else _CUT_SHORT
    facts |= {"id": recording.id, "task": chapter.question.text, "status": chapter.status}
    return RunState.model_validate(facts)


def listing(recording: Recording) -> FileList:
    if (folder := recording.work_dir) is None:
        return FileList(files=[])
    names = files.names_in(folder) if _is_its_own(recording) else _still_as_written(recording)
    return files.listing(folder, names)


def open_file(recording: Recording, name: str) -> BinaryIO:
    folder = recording.work_dir
    if folder and (_is_its_own(recording) or _still_as_written(recording, [name])):
        return files.open_file(folder, name)
    raise files.missing(name)


def exported(recording: Recording, ending: str) -> BinaryIO:
    with TemporaryDirectory() as folder:
        return BytesIO(export(recording.id, Path(folder, f"run.{ending}")).read_bytes())


def check_resumable(recording: Recording) -> None:
    """Raises TooWide if taking it up would put one of the user's own folders in a sandbox."""
    if not _is_its_own(recording):
        raise TooWide(
            f"Run {recording.id} works in a folder that the server did not make. "
            f"Take it up on that machine, with `sandloop resume {recording.id}`."
        )


def _is_its_own(recording: Recording) -> bool:
    """Whether Sandloop made its work directory, so that all in it belongs to the run."""
    history = recording.history
    folder = history.options().get("work_dir")
    is_ours = not folder or Path(folder).resolve().parent == (sandloop_home() / "work").resolve()
    return is_ours and history.created.kind != "fix"


def _still_as_written(recording: Recording, names: Iterable[str] | None = None) -> list[str]:
    writers = {name: it for it in recording.history.all(CodeExecutionEvent) for name in it.digests}
    wanted = writers.keys() if names is None else writers.keys() & names
    return sorted(name for name in wanted if recording.as_written(writers[name], name))
