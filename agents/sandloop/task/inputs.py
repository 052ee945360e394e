"""Recording which files a run was given, so that it can be repeated elsewhere."""

import asyncio
import hashlib
import os
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from sandloop_executor.guest.tree import Tree
from sandloop_executor.workdir import LARGE_FILE, is_confined

from ..events import CodeExecutionEvent, Emit, Event
from .record import History, QuestionEvent

_SAMPLE = 2**20


class InputsEvent(Event, frozen=True):
    """What a new sandbox found in the work directory that is no work of this run's."""

    copied: dict[str, Path]
    """Where each input came from, by its name there. Anything else was there already."""
    digests: dict[str, str]
    folders: list[str]


async def record_inputs(
    copied: Mapping[str, Path], work_dir: Path, history: History, emit: Emit
) -> None:
    """Emit those that are not in `history` yet, if there are any."""
    if history.created.kind != "task":
        return  # No other kind can be repeated.
    known = {name for it in history.all(InputsEvent) for name in [*it.digests, *it.folders]}
    for execution in history.all(CodeExecutionEvent):
        for name in execution.result.files:
            known |= {name, *(folder.as_posix() for folder in Path(name).parents)}
    digests, folders = await asyncio.to_thread(survey, work_dir, copied, known)
    if digests or folders:
        tops = {name.partition("/")[0] for name in [*digests, *folders]}
        new = {name: path for name, path in copied.items() if name in tops}
        emit(InputsEvent(source="sandloop", copied=new, digests=digests, folders=folders))


def unseen(names: Iterable[str], work_dir: Path, history: History) -> list[str]:
    """Without those that were copied in again, just as an earlier question had them."""
    latest = history.since_last(QuestionEvent).all(InputsEvent)
    earlier = (it.digests for it in history.all(InputsEvent) if it not in latest)
    seen = {name: digest for digests in earlier for name, digest in digests.items()}
    return [it for it in names if it not in seen or seen[it] != digest_of(work_dir / it)]


def survey(
    work_dir: Path, named: Iterable[str], besides: Container[str] = ()
) -> tuple[dict[str, str], list[str]]:
    """The files that a sandbox would get, each with its digest, and the folders."""
    tree = Tree(str(work_dir))
    for name in named:
        tree.name(name)
    found = tree.changes()

    def wanted(names: Iterable[str]) -> list[str]:
        return sorted(name for name in names if name not in besides and is_confined(name))

    digests = {}
    for name in wanted(found.files):
        with suppress(OSError):
            digests[name] = digest_of(work_dir / name)
    return digests, wanted(found.folders)


def digest_of(path: Path) -> str:
    """A large file counts by its size and its two ends, so that it does not hold up the run."""
    with path.open("rb") as file:
        if (size := os.fstat(file.fileno()).st_size) < LARGE_FILE:
            return hashlib.file_digest(file, "sha256").hexdigest()
        start = file.read(_SAMPLE)
        file.seek(size - _SAMPLE)
        return f"{size}:{hashlib.sha256(start + file.read(_SAMPLE)).hexdigest()}"
