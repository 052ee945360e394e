"""`JobList`: every job of a batch, checked before any runs and kept on disk until its turn."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.sandbox import StrPath

from ..programs import Inputs, Stage
from ..programs.paths import absolute, may_be_copied, to_read
from .jobs import Job
from .lines import numbered_lines, parsed

Source = StrPath | Iterable[Mapping[str, object]]
"""A JSON Lines file, `-` for stdin, or the jobs themselves."""

_PROBLEMS_SHOWN = 20


def path_of(source: Source) -> Path | None:
    return absolute(source) if isinstance(source, str | os.PathLike) and source != "-" else None


class JobList:
    def __init__(self, source: Source, stage: Stage, besides: Collection[Path]) -> None:
        """`besides` are files of the batch's own, which no job is given."""
        self.digests: dict[str, str] = {}
        """By id, in order. Each covers all that the job's result depends on."""
        self._source, self._settings = source, stage.settings
        self.is_text = isinstance(source, str | os.PathLike)
        self.path = path_of(source)
        self._folder = self.path.parent if self.path else Path.cwd()
        self._listing = lru_cache(16)(lambda paths: Inputs.of(paths, besides).sparing(stage.inputs))
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115

    def load(self, circumstances: Callable[[Job], str]) -> None:
        """`circumstances` gives what else a job's result depends on.

        Raises ConfigurationError, which lists the bad lines by number.
        """
        unit = "line" if self.is_text else "job"
        first_at: dict[str, int] = {}
        problems: list[str] = []
        bad = 0
        for number, entry in self._entries():
            try:
                job = Job.of(parsed(str(entry)) if self.is_text else entry, self._settings)
                if (first := first_at.setdefault(str(job.id), number)) != number:
                    raise ConfigurationError(f"The id {job.id!r} is taken by {unit} {first}.")
                line, inputs = _as_line(job), self.inputs_of(job)
                whole = line + (inputs.digest if inputs else "")
            except ConfigurationError as error:
                if (bad := bad + 1) <= _PROBLEMS_SHOWN:
                    problems.append(f"  {unit} {number}: {error}")
                continue
            whole += circumstances(job)
            self.digests[str(job.id)] = hashlib.sha256(whole.encode()).hexdigest()[:32]
            self._spool.write(line.encode())
        name = self.path.name if self.path else "The batch"
        if bad:
            more = [f"  and {bad - len(problems):,} more"] * (bad > len(problems))
            heading = f"{name} has {bad:,} bad {unit}{'s' * (bad > 1)}, so nothing was run:"
            raise ConfigurationError("\n".join([heading, *problems, *more]))
        if not self.digests:
            raise ConfigurationError(f"{name} holds no jobs.")

    def without(self, done: Container[str]) -> Iterator[Job]:
        self._spool.seek(0)
        for key, line in zip(self.digests, self._spool, strict=True):
            if key not in done:
                yield Job.model_validate(json.loads(line))

    def inputs_of(self, job: Job) -> Inputs | None:
        if isinstance(job.files, dict):
            return Inputs.of_texts(job.files)
        return self._listing(tuple(map(self._path_of, job.files))) if job.files else None

    def close(self) -> None:
        self._spool.close()

    def _entries(self) -> Iterable[tuple[int, object]]:
        if isinstance(self._source, str | os.PathLike):
            # Not through a link: a line that is refused is quoted in part.
            return numbered_lines(self.path and _readable(self.path))
        return enumerate(self._source, 1)

    def _path_of(self, name: str) -> str:
        if "\0" in name:
            raise ConfigurationError("A path in `files` holds a NUL character.")
        path = os.path.join(self._folder, name)
        roots = (self._folder.resolve(), Path.cwd())
        if self.is_text and not any(may_be_copied(to_read(path), root) for root in roots):
            raise ConfigurationError(
                f"A job may not name {name!r}: that lies outside its folder, or may hold "
                "credentials. Give it to the whole batch with --file."
            )
        return path


def _as_line(job: Job) -> str:
    try:
        fields = {name: getattr(job, name) for name in job.model_fields_set}
        return json.dumps(fields, sort_keys=True) + "\n"
    except (TypeError, ValueError, RecursionError):
        raise ConfigurationError("`meta` must be what JSON can hold.") from None


def _readable(path: Path) -> Path:
    """A pipe, as from a shell's `<(...)`, is a link to nowhere."""
    return path if path.is_fifo() else to_read(path)
