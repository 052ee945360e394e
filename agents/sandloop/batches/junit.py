"""A batch as JUnit XML, written a job at a time."""

import re
from collections.abc import Iterator
from html import escape

from ..logs import defused
from .result import UNDECIDED, BatchResult, JobResult

_OUTPUT_KEPT = 8000
_NOT_XML = re.compile("[\ufffe\uffff]")


def report(batch: BatchResult, name: str) -> Iterator[str]:
    errors = sum(batch.statuses.get(status, 0) for status in UNDECIDED)
    counts = (
        f'name="{_attribute(name)}" tests="{batch.total}" errors="{errors}" '
        f'failures="{batch.total - batch.passed - errors}" time="{batch.duration:.3f}"'
    )
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield f'<testsuites {counts}>\n<testsuite {counts} skipped="0">\n'
    for job in batch:
        yield (
            f'<testcase classname="{_attribute(name)}" name="{_attribute(str(job.id))}" '
            f'time="{job.duration:.3f}"'
        )
        yield "/>\n" if job.passed else f">{_failure(job)}</testcase>\n"
    yield "</testsuite>\n</testsuites>\n"


def _failure(job: JobResult) -> str:
    kind = "error" if job.status in UNDECIDED else "failure"
    details = _text("\n".join([job.stderr[-_OUTPUT_KEPT:], *job.notes]).strip())
    failure = f'<{kind} type="{job.status}" message="{_attribute(job.why)}">{details}</{kind}>'
    stdout = _text(job.stdout[-_OUTPUT_KEPT:])
    return f"{failure}<system-out>{stdout}</system-out>" if stdout else failure


def _text(text: str) -> str:
    # Jenkins and GitLab take this marker as an order to publish the file that it names.
    text = defused(text).replace("[[ATTACHMENT|", "[[ATTACHMENT |")
    return escape(_NOT_XML.sub("\N{REPLACEMENT CHARACTER}", text))


def _attribute(text: str) -> str:
    return _text(text).replace("\n", "&#10;").replace("\t", "&#9;")
