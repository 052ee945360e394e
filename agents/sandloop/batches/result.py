"""What a job and a batch give."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel

from sandloop_executor.result import Status

from ..logs import plain

if TYPE_CHECKING:
    from .ledger import Ledger

JobStatus = Status | Literal["verified", "finished", "failed", "broken", "not_run"]

PASSING = ("ok", "verified", "finished")
FAILING = ("error", "timeout", "out_of_memory", "limit", "cancelled", "crashed", "failed")
UNDECIDED = ("broken", "not_run")
"""These say nothing of the job, and so a rerun tries it again."""


class JobResult(BaseModel, frozen=True):
    """One line of the results file."""

    id: str | int
    status: JobStatus
    """A block's status or a task's; `broken` if Sandloop could not run the job."""
    passed: bool
    digest: str
    """Of all that the result depends on. A job whose digest has changed is run again."""
    exit_code: int | None = None
    duration: float = 0
    stdout: str = ""
    """For a task, its answer."""
    stderr: str = ""
    notes: list[str] = []
    files: list[str] = []
    """The expected files that were written."""
    attempts: int = 1
    run: str | None = None
    """The id of a task's stored run."""
    usage: dict[str, Any] | None = None
    meta: Any = None

    @property
    def why(self) -> str:
        """One line on how it ended."""
        said = self.notes[:1] or [f"Exit code {self.exit_code}."]
        if self.status == "error":  # A test runner gives its verdict on stdout.
            complaint = _last_line(self.stderr)
            said = [complaint] if complaint else [*said, _last_line(self.stdout)]
        return " ".join(" ".join(said).split())[:200]


def _last_line(output: str) -> str:
    return plain(output[-2000:]).strip().rpartition("\n")[2]


class BatchResult:
    """The counts so far. Iterating reads each job's result from disk, in the order of the jobs."""

    def __init__(self, ledger: "Ledger", notes: list[str]) -> None:
        self._ledger = ledger
        self.total = len(ledger.digests)
        self.skipped = len(ledger.done)
        """How many were done already. They count as passed or failed too."""
        self.results: Path | None = ledger.path
        self.notes = notes
        self.duration = 0.0

    @property
    def statuses(self) -> dict[str, int]:
        waiting = Counter({"not_run": self.total - len(self._ledger.done)})
        return dict((self._ledger.statuses + waiting).most_common())

    @property
    def passed(self) -> int:
        return sum(self._ledger.statuses[status] for status in PASSING)

    @property
    def failed(self) -> int:
        return len(self._ledger.done) - self.passed

    def __iter__(self) -> Iterator[JobResult]:
        return map(self._ledger.read, self._ledger.digests)

    def __getitem__(self, id: str | int) -> JobResult:
        return self._ledger.read(str(id))

    def __str__(self) -> str:
        others = [f"{n:,} {it}" for it, n in self.statuses.items() if it not in PASSING]
        counts = f"{self.passed:,} of {self.total:,} passed"
        return f"{counts} ({', '.join(others).replace('_', ' ')})" if others else counts

    def __repr__(self) -> str:
        return f"<BatchResult: {self}>"
