"""The run store: every run's events, in SQLite, written as they happen.

It deals in the events' JSON form, and so loads quickly.
"""

import json
import shutil
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sandloop_executor.errors import ConfigurationError, SandloopError
from sandloop_executor.home import sandloop_home

from .file_lock import is_busy, is_locked, try_lock

FORMAT = 1
MODEL_CALLS = ("ModelReply", "ToolCallRequestEvent", "UsageEvent")
"""The types of the events that say what a model's reply took."""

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
_SUMMARIES = f"""
SELECT id,
    (SELECT min(at) FROM events WHERE run = id AND type = 'RunCreatedEvent'),
    (SELECT json_extract(json, '$.text') FROM events
        WHERE run = id AND type = 'QuestionEvent' ORDER BY number LIMIT 1),
    (SELECT json_extract(json, '$.status') FROM events
        WHERE run = id AND type IN ('QuestionEvent', 'RunEndedEvent') ORDER BY number DESC LIMIT 1),
    (SELECT json_group_array(json(json_extract(json, '$.models_usage'))) FROM events
        WHERE run = id AND type IN {MODEL_CALLS})
FROM runs ORDER BY number DESC LIMIT ? OFFSET ?
"""
# The inner query sorts numbers from the index, and so reads no event that it passes over.
_PAGE = """
SELECT type, json FROM events WHERE number IN
    (SELECT number FROM events WHERE run = ? ORDER BY number LIMIT ? OFFSET ?)
ORDER BY number
"""
_PAGE_SIZE = 256 * 1024
_OUTLINE = """
SELECT json_replace(json, '$.pictures', json('{}'),
    '$.result.output', '', '$.result.stdout', '', '$.result.stderr', '')
FROM events WHERE number IN
    (SELECT number FROM events WHERE run = ? AND type IN (SELECT value FROM json_each(?))
        AND number >= (SELECT ifnull(max(number), 0) FROM events WHERE run = ? AND type = ?))
ORDER BY number
"""
_WORK_DIRS = """
SELECT run, type, json_extract(json, '$.work_dir', '$.options.work_dir') FROM events
WHERE type IN ('RunCreatedEvent', 'RunStartedEvent') ORDER BY number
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
    """Any number of processes may have it open. Each event is committed before `append` returns.

    Raises:
        StoreError: from any method, if the store is damaged, too new or cannot be written.
    """

    def __init__(self) -> None:
        self.path = sandloop_home() / "runs.db"
        self._holds = self.path.with_name("locks")
        self._lock = threading.Lock()
        with self.explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(0o600, exist_ok=False)
            self._db = sqlite3.connect(
                self.path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
            )
            try:
                self._set_up()
            except BaseException:
                self._db.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._db.close()

    def append(self, run: str, *events: Mapping[str, Any]) -> None:
        """Add events, all or none. The first creates the run."""
        rows = [(run, time.time(), event["type"], json.dumps(event)) for event in events]
        with self._writing():
            # Replacing gives the run the highest number, which makes it `last`.
            self._db.execute("INSERT OR REPLACE INTO runs (id) VALUES (?)", (run,))
            self._db.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", rows)

    def events(self, run: str) -> list[dict[str, Any]]:
        return self._parsed("SELECT json FROM events WHERE run = ? ORDER BY number", run)

    def outline(self, run: str, types: Sequence[str], since: str = "") -> list[dict[str, Any]]:
        """The events of these types, from the last one of the type `since`.

        What blocks printed and drew is left empty, so this stays small however much that was.
        """
        return self._parsed(_OUTLINE, run, json.dumps(types), run, since)

    def count(self, run: str) -> int:
        """How many events a run has. There is no run with none."""
        return int(self._query("SELECT count(*) FROM events WHERE run = ?", run)[0][0])

    def page(self, run: str, after: int, most: int) -> list[tuple[str, str]]:
        """The type and the JSON of the events that follow the first `after`.

        It ends early once it is large, so a reader holds little more than one event at a time.
        """
        rows, room = [], _PAGE_SIZE
        with self._lock, self.explained():
            with closing(self._db.execute(_PAGE, (run, most, after))) as cursor:
                while room > 0 and (row := cursor.fetchone()):
                    rows.append(row)
                    room -= len(row[1])
            return rows

    def find(self, name: str) -> str:
        """The id that begins with `name`, or for `last` the run that was last written to.

        Raises ConfigurationError unless there is exactly one.
        """
        if name == "last":
            found = self._query("SELECT id FROM runs ORDER BY number DESC LIMIT 1")
        else:
            prefix = name.encode(errors="replace").decode()
            found = self._query("SELECT id FROM runs WHERE instr(id, ?) = 1 LIMIT 2", prefix)
        if len(found) != 1 or not name:
            fault = "More than one run begins with" if found and name else "There is no run"
            raise ConfigurationError(f"{fault} {name!r}. `sandloop runs` lists them.")
        return str(found[0][0])

    def summaries(self, limit: int, offset: int = 0) -> list[RunSummary]:
        """Those that were last written to come first."""
        with self.explained(KeyError, TypeError, ValueError):
            return [self._summary(*row) for row in self._query(_SUMMARIES, limit, offset)]

    def idle_since(self, moment: float) -> list[str]:
        """The runs that have had no event since then, and are not going on."""
        rows = self._query("SELECT run FROM events GROUP BY run HAVING max(at) < ?", moment)
        return [run for (run,) in rows if not self.is_held(run)]

    def delete(self, runs: Iterable[str]) -> None:
        """Remove runs, each with the work directory that was made for it alone."""
        own_work_dirs = self._own_work_dirs()
        for run in runs:
            with self.holding(run):
                for folder in filter(None, [self.folder(run), own_work_dirs.get(run)]):
                    with self.explained(), suppress(FileNotFoundError):
                        shutil.rmtree(folder)
                with self._writing():
                    self._db.execute("DELETE FROM events WHERE run = ?", (run,))
                    self._db.execute("DELETE FROM runs WHERE id = ?", (run,))

    def folder(self, run: str) -> Path:
        """Where a run keeps what is too large for the database."""
        return self.path.with_name("runs") / run

    @contextmanager
    def holding(self, run: str) -> Iterator[None]:
        """Be the only one to add to a run. The hold ends with the process, however that ends.

        Raises ConfigurationError if another has it.
        """
        with self._writing():
            self._holds.mkdir(exist_ok=True)
            hold = None if self.is_held(run) else try_lock(self._holds / run)
        if hold is None:
            raise ConfigurationError(f"Run {run} is still going. Wait, or stop it.")
        try:
            with closing(hold):
                yield
        finally:
            with suppress(StoreError):  # It must not hide what ended the run.
                self._sweep_holds()

    def is_held(self, run: str) -> bool:
        return is_locked(self._holds / run)

    def unfinished_status(self, run: str) -> str:
        """What to call a run whose last question has no verdict."""
        return "running" if self.is_held(run) else "interrupted"

    @contextmanager
    def explained(self, *also: type[Exception]) -> Iterator[None]:
        """Turn the database's and the disk's errors, and `also`, into a StoreError."""
        faults: tuple[type[Exception], ...] = (sqlite3.Error, OSError, *also)
        try:
            yield
        except faults as error:
            cause = str(error).partition("\n")[0]
            raise StoreError(
                f"The run store {self.path} cannot be used: {cause}. "
                "Repair or move it, or set SANDLOOP_HOME to a folder that you can write to."
            ) from error

    def _summary(
        self, run: str, started: float, task: str | None, status: str | None, spent: str
    ) -> RunSummary:
        replies = json.loads(spent)
        usages = list(filter(None, replies))
        costs = [usage["cost"] for usage in usages]
        return RunSummary(
            id=run,
            started=float(started),
            task=task or "",
            status=status or self.unfinished_status(run),
            turns=len(replies),
            tokens=sum(usage["prompt_tokens"] + usage["completion_tokens"] for usage in usages),
            cost=None if None in costs else sum(costs),
        )

    def _own_work_dirs(self) -> dict[str, Path]:
        """The folder that each run began in, if Sandloop made it and no other run has used it."""
        made_in = self.path.with_name("work").resolve()
        first: dict[str, Path] = {}
        claims: defaultdict[Path, set[str]] = defaultdict(set)
        for run, kind, paths in self._query(_WORK_DIRS):
            for name in filter(None, json.loads(paths)):
                folder = Path(name).resolve()
                first.setdefault(run, folder)
                for place in (folder, *folder.parents):
                    claims[place].add(run if kind == "RunStartedEvent" else "the user")
        return {
            run: it for run, it in first.items() if it.parent == made_in and claims[it] == {run}
        }

    def _sweep_holds(self) -> None:
        """Holds are taken under the write lock too, so none is removed as it is being taken."""
        with self._writing():
            for file in self._holds.iterdir():
                if not is_locked(file):
                    file.unlink()

    def _set_up(self) -> None:
        self._db.text_factory = lambda data: data.decode(errors="replace")
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise StoreError(
                f"{self.path} has format {version}, from a newer Sandloop; this one reads "
                f"{FORMAT}. Upgrade, or set SANDLOOP_HOME to another folder."
            )
        if version == 0:
            self._use_write_ahead_log()
            self._db.executescript(_SCHEMA)
        self._db.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")

    def _use_write_ahead_log(self) -> None:
        """SQLite does not always wait for others when it changes its journal mode."""
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if not is_busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock, self.explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def _parsed(self, query: str, *arguments: object) -> list[dict[str, Any]]:
        rows = self._query(query, *arguments)
        with self.explained(ValueError):
            return [json.loads(text) for (text,) in rows]

    def _query(self, query: str, *arguments: object) -> list[tuple[Any, ...]]:
        with self._lock, self.explained():
            return self._db.execute(query, arguments).fetchall()
