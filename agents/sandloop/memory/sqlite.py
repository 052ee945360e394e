"""The embedded vector store: one SQLite file for each collection, searched exactly."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from ..agents.errors import refuse_unknown
from .embedding import Vectors
from .protocol import Document, ItemID, VectorStoreError
from .store import Candidate, EmbeddingFunction, Origin, Row, Store, distances, least

FORMAT = 1

_OURS = 0x534C5631
"""The `application_id` that tells our files from any other."""
_PATIENCE = 60
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS about (model TEXT, dimensions INTEGER, revision INTEGER);
INSERT INTO about (revision) SELECT random() WHERE NOT EXISTS (SELECT * FROM about);
CREATE TABLE IF NOT EXISTS docs (
    number INTEGER PRIMARY KEY, id NOT NULL UNIQUE, metadata TEXT NOT NULL, content TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS vectors (number INTEGER PRIMARY KEY, embedding BLOB NOT NULL);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    content, content = docs, content_rowid = number, tokenize = 'porter unicode61'
);
CREATE TRIGGER IF NOT EXISTS forget AFTER DELETE ON docs BEGIN
    DELETE FROM vectors WHERE number = old.number;
    INSERT INTO words (words, rowid, content) VALUES ('delete', old.number, old.content);
END;
PRAGMA application_id = {_OURS};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_AMONG = "IN (SELECT value FROM json_each(?))"
_BY_KEYWORDS = f"""
SELECT rowid, -bm25(words) AS score FROM words(?) ORDER BY rowid {_AMONG} DESC, score DESC LIMIT ?
"""
_READERS: dict[str, Any] = {
    "content": str,
    "metadata": json.loads,
    "embedding": lambda data: np.frombuffer(data, "<f4").tolist(),
}


class _Matrix(NamedTuple):
    """A collection's vectors as of one revision, by ascending row number."""

    revision: int
    numbers: Any
    vectors: Vectors


class SQLiteVectorDB(Store):
    """Keeps each collection in `path`. Threads and processes may share one."""

    def __init__(
        self,
        *,
        path: str | os.PathLike[str] = "tmp/db",
        embedding_function: EmbeddingFunction | None = None,
        **unknown: object,
    ) -> None:
        refuse_unknown("`db_config` key", unknown, ("path", "embedding_function"))
        super().__init__(embedding_function)
        self.path = Path(path).expanduser().absolute()
        self._matrices: dict[str, _Matrix] = {}

    def _exists(self, name: str) -> bool:
        if not self._file(name).exists():
            return False
        with self._open(name) as db:
            return bool(db.execute("PRAGMA user_version").fetchone()[0])

    def _create(self, name: str) -> None:
        if not self._exists(name):
            with self._open(name, create=True) as db:
                db.executescript(_SCHEMA)

    def _drop(self, name: str) -> None:
        if self._exists(name):  # Which refuses a file that is not ours.
            self._file(name).unlink(missing_ok=True)
        self._matrices.pop(name, None)

    def _origin(self, name: str) -> Origin | None:
        with self._open(name) as db:
            row = db.execute("SELECT about.* FROM about, docs LIMIT 1").fetchone()
        return Origin(*row[:2], *row[3:]) if row else None

    def _write(self, name: str, rows: list[Row], origin: Origin) -> None:
        with self._changing(name, [row.id for row in rows]) as db:
            if len(db.execute("SELECT * FROM about").fetchone()) == 3:  # Format 1 may lack it.
                db.execute("ALTER TABLE about ADD COLUMN fingerprint BLOB")
            db.execute("UPDATE about SET model = ?, dimensions = ?, fingerprint = ?", origin)
            first = db.execute("SELECT coalesce(max(number), 0) + 1 FROM docs").fetchone()[0]
            numbered = list(enumerate(rows, first))
            docs = ((n, it.id, json.dumps(it.metadata), it.content) for n, it in numbered)
            db.executemany("INSERT INTO docs VALUES (?, ?, ?, ?)", docs)
            vectors = ((n, it.embedding.astype("<f4").tobytes()) for n, it in numbered)
            db.executemany("INSERT INTO vectors VALUES (?, ?)", vectors)
            db.execute(
                "INSERT INTO words (rowid, content) SELECT number, content FROM docs "
                "WHERE number >= ?",
                [first],
            )

    def _delete(self, name: str, ids: list[ItemID]) -> None:
        with self._changing(name, ids):
            pass

    def _read(self, name: str, ids: list[ItemID] | None, fields: set[str]) -> list[Document]:
        columns = ["id", *sorted(fields)]
        tables = "docs JOIN vectors USING (number)" if "embedding" in fields else "docs"
        where, given = ("", []) if ids is None else (f"WHERE id {_AMONG}", [json.dumps(ids)])
        readers = [(column, _READERS.get(column, lambda id_: id_)) for column in columns]
        with self._open(name) as db:
            rows = db.execute(f"SELECT {', '.join(columns)} FROM {tables} {where}", given)
            return [
                cast(
                    Document, {key: read(it) for (key, read), it in zip(readers, row, strict=True)}
                )
                for row in rows
            ]

    def _search(
        self, name: str, vector: Vectors, keywords: list[str], most: int
    ) -> dict[ItemID, Candidate]:
        with self._open(name) as db:
            db.execute("BEGIN")
            matrix = self._matrix(name, db, len(vector))
            away = distances(matrix.vectors, vector)
            scores = {int(matrix.numbers[place]): 0.0 for place in least(away, most)}
            if keywords:
                words = " OR ".join(f'"{word}"' for word in keywords)
                scores |= db.execute(_BY_KEYWORDS, (words, json.dumps(list(scores)), 2 * most))
            found = db.execute(
                f"SELECT number, id FROM docs WHERE number {_AMONG}", [json.dumps(list(scores))]
            )
            return {
                id_: Candidate(float(away[matrix.numbers.searchsorted(number)]), scores[number])
                for number, id_ in found
            }

    def _matrix(self, name: str, db: sqlite3.Connection, dimensions: int) -> _Matrix:
        (revision,) = db.execute("SELECT revision FROM about").fetchone()
        if (kept := self._matrices.get(name)) and kept.revision == revision:
            return kept
        (size,) = db.execute("SELECT count(*) FROM docs").fetchone()
        shape = np.dtype([("number", np.int64), ("vector", f"V{4 * dimensions}")])
        rows = np.fromiter(db.execute("SELECT * FROM vectors ORDER BY number"), shape, size)
        vectors = rows.view("<f4").reshape(size, dimensions + 2)[:, 2:]
        self._matrices[name] = matrix = _Matrix(revision, rows["number"].copy(), vectors)
        return matrix

    @contextmanager
    def _changing(self, name: str, ids: list[ItemID]) -> Iterator[sqlite3.Connection]:
        """One transaction, which starts by deleting `ids`."""
        with self._open(name) as db:
            db.execute("BEGIN IMMEDIATE")
            db.execute(f"DELETE FROM docs WHERE id {_AMONG}", [json.dumps(ids)])
            db.execute("UPDATE about SET revision = random()")
            yield db
            db.commit()

    @contextmanager
    def _open(self, name: str, create: bool = False) -> Iterator[sqlite3.Connection]:
        file = self._file(name)
        try:
            if create:
                self.path.mkdir(parents=True, exist_ok=True)
                file.touch(0o600)  # It holds the documents' text, whoever may read those.
            uri = f"{file.as_uri()}?mode=rw"
            db = sqlite3.connect(uri, timeout=_PATIENCE, isolation_level=None, uri=True)
            with closing(db):
                _check(db, file)
                yield db
        except (OSError, sqlite3.Error) as error:
            raise VectorStoreError(
                f"{file} cannot be used as a vector store ({error}). "
                "Check its folder's permissions and room, or give another path."
            ) from error

    def _file(self, name: str) -> Path:
        return self.path / f"{name}.vectors.sqlite"


def _check(db: sqlite3.Connection, file: Path) -> None:
    owner, version, is_used = db.execute(
        "SELECT *, EXISTS (SELECT * FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if is_used and owner != _OURS:
        raise VectorStoreError(f"{file} is another program's. Move it, or give another path.")
    if version > FORMAT:
        raise VectorStoreError(f"{file} has format {version}, from a newer Sandloop. Upgrade.")
