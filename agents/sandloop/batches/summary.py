"""A batch as Markdown. Whatever a job chose stands in code, where nothing is markup."""

import re
from collections.abc import Iterator
from itertools import islice

from ..logs import defused
from .result import BatchResult, JobResult

_FAILURES_SHOWN = 30
_OUTPUT_KEPT = 1500


def report(batch: BatchResult, name: str) -> Iterator[str]:
    yield f"## {_span(name)}: {batch.passed:,} of {batch.total:,} passed\n\n"
    yield "| Status | Jobs |\n|---|--:|\n"
    for status, jobs in batch.statuses.items():
        yield f"| {status.replace('_', ' ')} | {jobs:,} |\n"
    shown = min(batch.failed, _FAILURES_SHOWN)
    for job in islice((it for it in batch if not it.passed and it.status != "not_run"), shown):
        yield f"\n### {_span(str(job.id))}: {job.status.replace('_', ' ')}\n\n{_block(job)}"
    if batch.failed > shown:
        yield f"\n{batch.failed - shown:,} more failed.\n"


def _span(text: str) -> str:
    text = " ".join(defused(text).split())
    ticks = _longer_run_than(text, least=1)
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"


def _block(job: JobResult) -> str:
    said = [(job.stderr or job.stdout)[-_OUTPUT_KEPT:].strip("\n"), *job.notes]
    text = defused("\n".join(filter(None, said)) or job.why)
    fence = _longer_run_than(text, least=3)
    return f"{fence}text\n{text}\n{fence}\n"


def _longer_run_than(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
