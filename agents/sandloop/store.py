"""The run store: every run's events, in SQLite, written as they happen.

It deals in the events' JSON form, and so loads quickly.
"""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sandloop_executor.errors import ConfigurationError, SandloopError
from sandloop_executor.home import sandloop_home

FORMAT = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id),
    at REAL NOT NULL,
    type TEXT NOT NULL,
    json TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS events_of_run ON events (run, type);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_SUMMARIES = """
SELECT id,
    (SELECT min(at) FROM events WHERE run = id AND type = 'RunCreatedEvent'),
    (SELECT json_extract(json, '$.text') FROM events
        WHERE run = id AND type = 'QuestionEvent' ORDER BY number LIMIT 1),
    (SELECT json_extract(json, '$.status') FROM events
        WHERE run = id AND type IN ('QuestionEvent', 'RunEndedEvent') ORDER BY number DESC LIMIT 1),
    (SELECT json_group_array(json(json_extract(json, '$.models_usage'))) FROM events
        WHERE run = id AND type = 'ModelReply')
FROM runs ORDER BY number DESC LIMIT ?
"""
_PATIENCE = 30


class StoreError(SandloopError):
    """The run store cannot be read or written."""


@dataclass(frozen=True, slots=True)
class RunSummary:
    id: str
    started: float
    task: str
    status: str
    """That of the last question, or `running`, or `interrupted`."""
    turns: int
    tokens: int
    cost: float | None


class RunStore:
    """Any number of processes may have it open. Each event is committed before `append` returns."""

    def __init__(self) -> None:
        self.path = sandloop_home() / "runs.db"
        self._lock = threading.Lock()
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(0o600, exist_ok=False)
            self._db = sqlite3.connect(
                self.path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
            )
            self._set_up()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._db.close()

    def append(self, run: str, *events: Mapping[str, Any]) -> None:
        """Add events, all or none. The first creates the run."""
        rows = [(run, time.time(), event["type"], json.dumps(event)) for event in events]
        with self._lock, self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.execute("INSERT OR IGNORE INTO runs (id) VALUES (?)", (run,))
            self._db.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", rows)

    def events(self, run: str) -> list[dict[str, Any]]:
        rows = self._query("SELECT json FROM events WHERE run = ? ORDER BY number", run)
        return [json.loads(text) for (text,) in rows]

    def find(self, name: str) -> str:
        """The id that begins with `name`, or the newest for `last`. Raises ConfigurationError."""
        if name == "last":
            found = self._query("SELECT id FROM runs ORDER BY number DESC LIMIT 1")
        else:
            prefix = name.encode(errors="replace").decode()
            found = self._query("SELECT id FROM runs WHERE instr(id, ?) = 1 LIMIT 2", prefix)
        if len(found) != 1 or not name:
            fault = "More than one run begins with" if found and name else "There is no run"
            raise ConfigurationError(f"{fault} {name!r}. `sandloop runs` lists them.")
        return str(found[0][0])

    def summaries(self, limit: int) -> list[RunSummary]:
        """Newest first."""
        summaries = []
        for run, started, task, status, spent in self._query(_SUMMARIES, limit):
            usages = [usage for usage in json.loads(spent) if usage]
            tokens = sum(usage["prompt_tokens"] + usage["completion_tokens"] for usage in usages)
            costs = [usage["cost"] for usage in usages]
            status = status or ("running" if self.is_held(run) else "interrupted")
            cost = None if None in costs else sum(costs)
            summaries.append(RunSummary(run, started, task, status, len(usages), tokens, cost))
        return summaries

    def folder(self, run: str) -> Path:
        """Where a run keeps what is too large for the database."""
        return self.path.with_name("runs") / run

    @contextmanager
    def holding(self, run: str) -> Iterator[None]:
        """Be the only one to add to a run. The hold ends with the process, however that ends."""
        import filelock

        lock = filelock.FileLock(self._lock_file(run), thread_local=False)
        with self._explained():
            try:
                lock.acquire(timeout=0.5)  # `is_held` takes it for a moment.
            except filelock.Timeout:
                raise ConfigurationError(f"Run {run} is still going. Wait, or stop it.") from None
        try:
            yield
        finally:
            lock.release()

    def is_held(self, run: str) -> bool:
        import filelock

        try:
            with filelock.FileLock(self._lock_file(run), timeout=0):
                return False
        except filelock.Timeout:
            return True

    def _lock_file(self, run: str) -> Path:
        return self.path.with_name("locks") / run

    def _set_up(self) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise StoreError(
                f"{self.path} has format {version}, from a newer Sandloop; this one reads "
                f"{FORMAT}. Upgrade, or set SANDLOOP_HOME to another folder."
            )
        if version == 0:
            # SQLite does not wait for others when it changes its journal mode.
            with self._creating():
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(_SCHEMA)
        self._db.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def _creating(self) -> Iterator[None]:
        import filelock

        with filelock.FileLock(self._lock_file("store"), timeout=_PATIENCE):
            yield

    def _query(self, query: str, *arguments: object) -> list[tuple[Any, ...]]:
        with self._lock, self._explained():
            return self._db.execute(query, arguments).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StoreError(
                f"The run store {self.path} cannot be used: {error}. "
                "Repair or move it, or set SANDLOOP_HOME to a folder that you can write to."
            ) from error
