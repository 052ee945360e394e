"""Running one job to a result, whatever goes wrong with it."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from sandloop_executor.errors import ConfigurationError, SandboxLostError, SandloopError
from sandloop_executor.single_use import Program

from ..programs import Inputs, Results, Stage
from .jobs import Job
from .result import PASSING, JobResult

T = TypeVar("T")
Outcome = dict[str, Any]
"""Fields of a JobResult."""

MOST_ATTEMPTS = 5
OWN_FAULT = "An empty job runs, so check this one's `env`, `memory`, `files` and `expect`."
_PAUSE = 0.1
_LONGEST_NAME = 100


async def retried(work: Callable[[], Awaitable[T]]) -> T:
    """Only a sandbox that was lost earns another attempt. A job that fails has had its one."""
    for attempt in range(1, MOST_ATTEMPTS):
        with suppress(SandboxLostError):
            return await work()
        await asyncio.sleep(_PAUSE * attempt)
    return await work()


async def result_of(job: Job, digest: str, run: Callable[[Job], Awaitable[Outcome]]) -> JobResult:
    attempts = 0

    async def attempt() -> Outcome:
        nonlocal attempts
        attempts += 1
        return await run(job)

    try:
        outcome = await retried(attempt)
    except Exception as error:
        said = str(error) if isinstance(error, SandloopError) else repr(error)
        outcome = {"status": "broken", "notes": [said, *getattr(error, "__notes__", ())]}
    passed = outcome["status"] in PASSING
    return JobResult(
        id=job.id, passed=passed, digest=digest, attempts=attempts, meta=job.meta, **outcome
    )


async def is_own_fault(job: Job, error: SandloopError, stage: Stage) -> bool:
    """Whether the job's own settings can explain the error, and one without them runs."""
    from ..models.protocol import ModelError

    if isinstance(error, ModelError) or not (job.env or job.memory or job.files or job.expect):
        return False
    with suppress(SandloopError):
        return (await stage.run(Program(), Results())).status == "ok"
    return False


async def run_code(job: Job, inputs: Inputs | None, results: Results, stage: Stage) -> Outcome:
    options = job.options(stage.settings)
    result = await stage.run(job.program, results, inputs=inputs, options=options)
    return {
        "status": result.status,
        "exit_code": result.exit_code,
        "duration": round(result.duration, 4),
        "stdout": result.stdout,
        "stderr": result.stderr,
        "notes": result.notes + (inputs.notes if inputs else []),
        "files": result.files,
    }


def results_for(job: Job, out: Path | None) -> Results:
    return Results.of(job.expect, out / folder_name(job.id) if out and job.expect else None)


def folder_name(id: str | int) -> str:
    """Each job has a folder of its own in `out`, named by its id with `%` escapes."""
    name = quote(str(id), safe="", errors="surrogatepass")
    name = "%2E" + name[1:] if name.startswith(".") else name
    if len(name) > _LONGEST_NAME:
        name = f"{name[:_LONGEST_NAME]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return name


def check_folders_differ(ids: Iterable[str]) -> None:
    """Raises ConfigurationError for ids that macOS or Windows would give one folder."""
    owners: dict[str, str] = {}
    for id in ids:
        if (other := owners.setdefault(folder_name(id).lower().rstrip("."), id)) != id:
            raise ConfigurationError(
                f"The jobs {other!r} and {id!r} would share a folder in --out on this system, and "
                "replace each other's files. Give one another id."
            )
