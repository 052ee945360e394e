"""Reading stored runs for clients. All of it blocks: use a thread.

The store is shared with the command, whose runs may have worked in any folder of the user's.
Only an export reads a whole run. An id that is not a run's whole id raises NotFound.
"""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import BinaryIO

from pydantic import ValidationError

from sandloop_executor.home import sandloop_home
from sandloop_executor.workdir import checked_name

from ..events import CodeExecutionEvent, Event
from ..exports import export
from ..recording import Recording
from ..store import MODEL_CALLS, RunStore
from ..task import SolveResult
from ..task.options import TaskOptions, listed
from ..task.record import History, RunEndedEvent, RunStartedEvent
from ..task.stored_options import options_to_resume
from . import files
from .flight import SOURCE
from .refusals import Conflict, NotFound, TooWide
from .schemas import FileList, RunState

_CUT_SHORT = "Its process ended before it did."
_SETTING = ("RunCreatedEvent", "OptionsChangedEvent", "RunStartedEvent", "PermissionEvent")
_COURSE = ("QuestionEvent", "CodeExecutionEvent", "RunEndedEvent", *MODEL_CALLS)


def count(store: RunStore, run: str) -> int:
    """How many events it has."""
    if stored := store.count(run):
        return stored
    raise _unknown(run)


def setting_of(store: RunStore, run: str) -> History:
    """The events that say where it works, and with which options."""
    return _outline(store, run, _SETTING)


def state(store: RunStore, run: str) -> RunState:
    status = store.unfinished_status(run)  # Asked first, or a run that ends now would seem cut off.
    latest = _outline(store, run, _COURSE, since="QuestionEvent")
    history = History([*setting_of(store, run).events, *latest.events])
    ended = latest.last(RunEndedEvent)
    verdict = ended or RunEndedEvent(source=SOURCE, status="failed", reason="")
    facts = SolveResult.of(history, verdict).model_dump(exclude={"work_dir"})
    if not ended:
        facts |= {"status": status, "reason": _why(store, run) if status == "interrupted" else ""}
    return RunState.model_validate(facts | {"task": latest.question.text})


def listing(store: RunStore, run: str) -> FileList:
    setting = setting_of(store, run)
    if (folder := _work_dir(setting)) is None:
        return FileList(files=[])
    names = files.names_in(folder) if _is_its_own(setting) else _still_as_written(store, run)
    return files.listing(folder, names)


def open_file(store: RunStore, run: str, name: str) -> BinaryIO:
    setting = setting_of(store, run)
    folder = _work_dir(setting)
    if folder and (_is_its_own(setting) or _still_as_written(store, run, [name])):
        return files.open_file(folder, name)
    raise files.missing(name)


def exported(store: RunStore, run: str, ending: str) -> BinaryIO:
    """It is on disk, so a slow download holds no memory."""
    count(store, run)
    with TemporaryDirectory() as folder:
        with export(run, Path(folder, f"run.{ending}")).open("rb") as written:
            shutil.copyfileobj(written, kept := TemporaryFile())  # noqa: SIM115
        return kept


def check_resumable(
    store: RunStore, setting: History, options: TaskOptions, uploads: Sequence[files.Upload]
) -> None:
    """Raises TooWide if taking it up would put a file or folder of the user's in a sandbox, and
    Conflict if an upload would replace one of its files.
    """
    run, folder = setting.created.id, _work_dir(setting)
    remedy = f"Take it up on that machine, with `sandloop resume {run}`."
    if not _is_its_own(setting):
        raise TooWide(f"Run {run} works in a folder that the server did not make. {remedy}")
    own = [it.resolve() for it in (store.folder(run), folder) if it]
    inputs = [Path(it) for it in listed(options_to_resume(setting, options)["files"])]
    for path in inputs:
        if not any(map(path.resolve().is_relative_to, own)):
            raise TooWide(
                f"Run {run} would have to read {path.name!r} again from a folder that is not the "
                f"server's. {remedy}"
            )
    for name in (checked_name(upload.name) for upload in uploads):
        is_an_input = any(path.name == name.partition("/")[0] for path in inputs)
        if is_an_input or (folder and os.path.lexists(folder / name)):
            raise Conflict(f"This run has a file named {name[:200]!r} already. Rename the upload.")


def _outline(store: RunStore, run: str, types: Sequence[str], since: str = "") -> History:
    with store.explained(KeyError, TypeError, ValidationError):
        if events := [Event.load(dumped) for dumped in store.outline(run, types, since)]:
            return History(events)
    raise _unknown(run)


def _unknown(run: str) -> NotFound:
    return NotFound(f"There is no run {run[:40]!r}. GET /v1/runs lists them.")


def _why(store: RunStore, run: str) -> str:
    """A server that interrupts a run says why in its last event."""
    for kind, text in store.page(run, count(store, run) - 1, 1):
        if kind == "NoticeEvent" and (notice := json.loads(text))["source"] == SOURCE:
            return str(notice["content"])
    return _CUT_SHORT


def _work_dir(setting: History) -> Path | None:
    started = setting.last(RunStartedEvent)
    return started.work_dir if started else None


def _is_its_own(setting: History) -> bool:
    """Whether Sandloop made its work directory, so that all in it belongs to the run."""
    folder = setting.options().get("work_dir")
    is_ours = not folder or Path(folder).resolve().parent == (sandloop_home() / "work").resolve()
    return is_ours and setting.created.kind != "fix"


def _still_as_written(store: RunStore, run: str, names: Iterable[str] | None = None) -> list[str]:
    history = _outline(store, run, (*_SETTING, "CodeExecutionEvent"))
    as_written = Recording(run, history, chapters=[]).as_written
    writers = {name: it for it in history.all(CodeExecutionEvent) for name in it.digests}
    wanted = writers.keys() if names is None else writers.keys() & names
    return sorted(name for name in wanted if as_written(writers[name], name))
