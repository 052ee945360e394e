"""`sandloop batch`."""

from pathlib import Path
from typing import Annotated

import typer

from . import flag_tables, flags

_PROJECT = flags.group("Files", **flag_tables.PROJECT)
_SANDBOX = {name: it for name, it in flags.SANDBOX.items() if name not in ("work_dir", "kernel")}
_LIMITS = {name: it for name, it in flags.LIMITS.items() if name != "approve"}


@flags.with_flags(_PROJECT, _SANDBOX, flags.MODEL, _LIMITS)
def batch(
    options: flags.Options,
    source: Annotated[
        str, typer.Argument(metavar="JOBS.jsonl", help="One job a line; `-` for stdin.")
    ],
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", metavar="N", help="How many run at once (two for each CPU)."),
    ] = None,
    results: Annotated[
        Path | None, typer.Option(metavar="FILE", help="One result a line (JOBS.results.jsonl).")
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="A JUnit report.")] = None,
    summary: Annotated[Path | None, typer.Option(metavar="FILE", help="A Markdown one.")] = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Run again the jobs that failed before.")
    ] = False,
    json: flags.Json = False,
) -> None:
    """Run many jobs, each in a sandbox of its own. A rerun skips those that are done.

    Exit codes: 0 all passed, 1 some failed, 2 usage or a bad line, 3 infrastructure.
    """
    from .batching import run_batch
    from .reporting import reported

    reports = {"results": results, "junit": junit, "summary": summary}
    options |= {"jobs": jobs, "retry_failed": retry_failed, **reports}
    with reported():
        raise typer.Exit(run_batch(source, options, as_json=json))
