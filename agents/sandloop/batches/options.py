"""A batch's options: as callers write them, and the parts that need working out."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.home import sandloop_home
from sandloop_executor.options import Settings
from sandloop_executor.progress import OnProgress
from sandloop_executor.sandbox import StrPath

from ..ci import in_checkout
from ..model_options import ModelOptions
from ..programs.paths import replacing, to_write
from .result import JobResult


class BatchOptions(ModelOptions, total=False):
    """The keyword arguments of `batch`. docs/ci.md gives each one's meaning and default."""

    jobs: int
    results: StrPath | None
    junit: StrPath | None
    summary: StrPath | None
    retry_failed: bool
    files: Iterable[StrPath]
    out: StrPath | None
    setup: str | None
    setup_files: Iterable[str]
    setup_allow: Iterable[str]
    on_result: Callable[[JobResult], object] | None
    on_progress: OnProgress


def default_jobs(settings: Settings) -> int:
    """Two for each CPU, so that one starts while another runs, if they fit in memory together."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    jobs = 2 * (cpus or 1)
    with suppress(AttributeError, ValueError):
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        jobs = min(jobs, max(memory // settings.memory, 1))
    return jobs


def report_file(named: StrPath | None) -> Path | None:
    """Raises ConfigurationError now, so that the batch's work is not lost at its end."""
    if named is None:
        return None
    path = to_write(named)
    folder = next(it for it in path.parents if it.exists())
    if (path.exists() and not path.is_file()) or not (
        folder.is_dir() and os.access(folder, os.W_OK)
    ):
        raise ConfigurationError(f"{named} cannot be written. Name a file in a folder of yours.")
    return path


def out_folder(named: StrPath | None) -> Path | None:
    """Raises ConfigurationError where a job could name a folder of the project's by its id."""
    path = None if named is None else to_write(named)
    if path and Path.cwd().is_relative_to(path):
        raise ConfigurationError(
            f"Each job writes to a folder in {path} that its id names, and so could replace the "
            "files there. Give --out a folder of its own."
        )
    return path


def seal_for(results: Path | None) -> str:
    """A secret to sign results with, where a pull request could bring results of its own making."""
    if not (results and in_checkout(results)):
        return ""
    seal, new = sandloop_home() / "batch-seal", os.urandom(16).hex()
    with suppress(OSError):
        if not in_checkout(seal):
            if not seal.exists():
                seal.parent.mkdir(parents=True, exist_ok=True)
                with replacing(seal) as partial:
                    partial.write_text(new)
            return seal.read_text()
    return new
