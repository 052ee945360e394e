"""`Ledger`: the results file. A line is added as each job ends, so a kill loses only that line."""

import hmac
import json
import shutil
import sqlite3
import tempfile
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from sandloop_executor.errors import ConfigurationError, SandloopError

from ..file_lock import try_lock
from ..logs import defused
from ..programs.paths import replacing, to_write
from .result import JobResult

_START = b'{"id": '
_SEAL = b', "seal": "'


def lock_file_of(results: Path) -> Path:
    return results.with_name(f".{results.name}.lock")


@contextmanager
def locked(results: Path) -> Iterator[None]:
    """Raises ConfigurationError if another batch is writing there."""
    try:
        results.parent.mkdir(parents=True, exist_ok=True)
        lock = try_lock(to_write(lock_file_of(results)))
    except (OSError, sqlite3.Error) as error:
        raise ConfigurationError(
            f"The results cannot be kept in {results}: {error}. Name another file with --results."
        ) from None
    if lock is None:
        raise ConfigurationError(
            f"Another batch is writing to {results}. Wait for it, or name another --results."
        )
    with closing(lock):
        yield


class Ledger:
    def __init__(
        self,
        path: Path | None,
        digests: Mapping[str, str],
        stands: Callable[[JobResult], bool] = lambda result: True,
        seal: str = "",
    ) -> None:
        """Results that are stale, or that `stands` turns down, are dropped. No path, no file.

        Those of other jobs than these stay, and are not counted. With a `seal`, each line is
        signed, and one that is not counts as stale.
        """
        self.path, self.digests, self._stands, self._seal = path, digests, stands, seal.encode()
        self.done: dict[str, int] = {}
        """Where the result of each finished job starts."""
        self.statuses: Counter[str] = Counter()
        with self._explained():
            if path and path.exists():
                with replacing(path) as partial, path.open("rb") as old, partial.open("wb") as new:
                    shutil.copymode(path, partial)
                    self._carry_over(old, new)
            self._file: IO[bytes] = path.open("a+b") if path else tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, result: JobResult) -> None:
        with self._explained():
            at = self._file.seek(0, 2)
            self._file.write(self._signed(defused(json.dumps(vars(result))).encode()) + b"\n")
            self._file.flush()
        self._count(result, at)

    def read(self, key: str) -> JobResult:
        if key not in self.done:
            notes, digest = ["The batch ended before this job did."], self.digests[key]
            return JobResult(id=key, status="not_run", passed=False, digest=digest, notes=notes)
        self._file.seek(self.done[key])
        return JobResult.model_validate(json.loads(self._file.readline()))

    def let_go(self) -> None:
        """Close the file, and read from a copy from now on."""
        with self._explained(), self._file as file:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            file.seek(0)
            shutil.copyfileobj(file, self._file)

    def _count(self, result: JobResult, at: int) -> None:
        self.done[str(result.id)] = at
        self.statuses[result.status] += 1

    def _carry_over(self, old: IO[bytes], new: IO[bytes]) -> None:
        for number, line in enumerate(old, 1):
            if not (line.strip() and (result := self._parsed(number, line))):
                continue
            key = str(result.id)
            if key in self.digests:
                is_current = result.digest == self.digests[key] and self._is_ours(line.rstrip())
                if key in self.done or not is_current or not self._stands(result):
                    continue
                self._count(result, new.tell())
            new.write(line.rstrip() + b"\n")

    def _signed(self, line: bytes) -> bytes:
        if not self._seal:
            return line
        signature = hmac.new(self._seal, line, "sha256").hexdigest()[:32]
        return line[:-1] + _SEAL + signature.encode() + b'"}'

    def _is_ours(self, line: bytes) -> bool:
        return not self._seal or line == self._signed(line.rpartition(_SEAL)[0] + b"}")

    def _parsed(self, number: int, line: bytes) -> JobResult | None:
        """None for a last line that a kill or a power cut has torn."""
        try:
            return JobResult.model_validate(json.loads(line))
        except (ValueError, RecursionError) as error:
            begins_as_one = _START.startswith(line.rstrip(b"\0")[: len(_START)])
            is_cut = isinstance(error, json.JSONDecodeError | UnicodeError) and line[-1:] != b"\n"
            if is_cut and (begins_as_one or number > 1):
                return None
        raise ConfigurationError(
            f"Line {number} of {self.path} is not a batch's result, so the file was left alone. "
            "Remove it, or name another with --results."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SandloopError(
                f"The results cannot be written to {self.path or 'a temporary file'}: "
                f"{error.strerror}. Put that right and run the batch again."
            ) from None
