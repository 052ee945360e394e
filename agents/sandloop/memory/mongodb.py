"""A vector store in MongoDB: `$vectorSearch` where the server has it, or else exact search."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any, cast

import numpy as np

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.extras import needing
from sandloop_executor.options import MIB

from ..agents.errors import refuse_unknown
from .embedding import Vectors, unit
from .protocol import Document, ItemID, VectorStoreError
from .store import Candidate, EmbeddingFunction, Origin, Row, Store, distances, least

with needing("mongodb", "The MongoDB vector store"):
    import bson
    import pymongo
    from bson.binary import VECTOR_SUBTYPE, Binary, BinaryVectorDtype
    from bson.errors import InvalidDocument
    from pymongo import errors
    from pymongo.collection import Collection
    from pymongo.operations import ReplaceOne, SearchIndexModel

_KEYS = (
    *("connection_string", "database_name", "embedding_function", "collection_name"),
    *("index_name", "overwrite", "wait_until_index_ready", "wait_until_document_ready"),
)
_VECTOR_HEADER = BinaryVectorDtype.FLOAT32.value + b"\0"
_MOST_CANDIDATES = 10_000
_LARGEST_DOCUMENT = 16 * MIB
_SAME_VECTOR = 1 - 1e-5
"""As a search's score, which is (1 + cosine) / 2."""
_BATCH = 2_000
_SERVER_SECONDS = 10

_Collection = Collection[dict[str, Any]]


class MongoDBAtlasVectorDB(Store):
    """Any MongoDB will do.

    A search index lags behind its collection. Until it is ready and holds what this object last
    wrote, the search is exact. The two `wait_until` are how many seconds a write waits for those.
    """

    def __init__(
        self,
        connection_string: str = "",
        database_name: str = "vector_db",
        embedding_function: EmbeddingFunction | None = None,
        collection_name: str | None = None,
        index_name: str = "vector_index",
        overwrite: bool = False,
        wait_until_index_ready: float | None = None,
        wait_until_document_ready: float | None = None,
        **unknown: object,
    ) -> None:
        refuse_unknown("`db_config` key", unknown, _KEYS)
        super().__init__(embedding_function)
        self.index_name = index_name
        self._patience = (wait_until_index_ready or 0) + (wait_until_document_ready or 0)
        self._awaited: dict[str, dict[str, Row]] = {}
        """For each collection, the last row added and the last replaced, until they are indexed."""
        self.client = _connect(connection_string)
        with ExitStack() as on_failure, _explained():
            on_failure.callback(self.close)
            self.db = self.client[database_name]
            self.client.admin.command("ping")
            on_failure.pop_all()
        if collection_name:
            self.create_collection(collection_name, overwrite)

    def close(self) -> None:
        self.client.close()

    def _exists(self, name: str) -> bool:
        with _explained():
            return bool(self.db.list_collection_names(filter={"name": name}))

    def _create(self, name: str) -> None:
        with _explained():
            if not any("weights" in index for index in self.db[name].list_indexes()):
                self.db[name].create_index([("content", "text")], language_override="_language")

    def _drop(self, name: str) -> None:
        with _explained():
            self.db.drop_collection(name)
        self._awaited.pop(name, None)

    def _origin(self, name: str) -> Origin | None:
        with _explained():
            doc = self.db[name].find_one(_EMBEDDED, ["embedding", "model", "fingerprint"])
        return Origin(doc.get("model"), len(_vector(doc)), doc.get("fingerprint")) if doc else None

    def _write(self, name: str, rows: list[Row], origin: Origin) -> None:
        replacements = [ReplaceOne({"_id": it.id}, _stored(it, origin), upsert=True) for it in rows]
        with _explained():
            written = self.db[name].bulk_write(replacements)
            added = (written.upserted_ids or {}) if written.acknowledged else {}
            # A replaced row may have kept its vector, and so cannot stand for those before it.
            self._awaited.setdefault(name, {}).update(
                ("added" if place in added else "replaced", row)
                for place, row in enumerate(rows)
                if row.embedding.any()  # An index leaves out a vector of zeros.
            )
            with suppress(errors.OperationFailure):  # The server has no search, or no room for it.
                self._ensure_index(self.db[name], origin.dimensions)
                _wait(lambda: self._is_indexed(self.db[name]), self._patience)

    def _delete(self, name: str, ids: list[ItemID]) -> None:
        with _explained():
            for start in range(0, len(ids), _BATCH):
                self.db[name].delete_many({"_id": {"$in": ids[start : start + _BATCH]}})
        awaited = self._awaited.get(name, {})
        self._awaited[name] = {kind: it for kind, it in awaited.items() if it.id not in ids}

    def _read(self, name: str, ids: list[ItemID] | None, fields: set[str]) -> list[Document]:
        def document(doc: dict[str, Any]) -> Document:
            found = {"id": doc["_id"]} | {field: doc.get(field) for field in fields}
            if found.get("embedding") is not None:
                found["embedding"] = _vector(doc).tolist()
            return cast(Document, found)

        starts = range(0, len(ids or ()), _BATCH)
        parts = [{}] if ids is None else [{"_id": {"$in": ids[n : n + _BATCH]}} for n in starts]
        with _explained():
            found = (doc for part in parts for doc in self.db[name].find(part, ["_id", *fields]))
            return [document(doc) for doc in found]

    def _search(
        self, name: str, vector: Vectors, keywords: list[str], most: int
    ) -> dict[ItemID, Candidate]:
        collection = self.db[name]
        with _explained():
            docs = self._by_index(collection, vector, most) or _exactly(collection, vector, most)
            for among in ({"_id": {"$in": [doc["_id"] for doc in docs]}}, _EMBEDDED):
                docs += _by_keywords(collection, among, keywords, most)
        away = distances(unit([_vector(doc) for doc in docs]), vector) if docs else ()
        return {
            doc["_id"]: Candidate(float(distance), doc.get("keywords", 0))
            for doc, distance in zip(docs, away, strict=True)
        }

    def _by_index(
        self, collection: _Collection, vector: Vectors, most: int
    ) -> list[dict[str, Any]]:
        """None are given unless `most` are: deleted rows keep their places in it for a while."""
        with suppress(errors.OperationFailure):
            if most <= _MOST_CANDIDATES and self._is_indexed(collection):
                found = self._nearest(collection, vector, most)
                return found if len(found) == most else []
        return []

    def _is_indexed(self, collection: _Collection) -> bool:
        """One that is STALE or FAILED may be `queryable` too, but no longer follows the writes."""
        indexes = collection.list_search_indexes(self.index_name)
        if not any(it.get("status") == "READY" for it in indexes):
            return False
        for row in list(self._awaited.get(collection.name, {}).values()):
            found = self._nearest(collection, row.embedding, 100)
            if not any(it["_id"] == row.id and it["score"] > _SAME_VECTOR for it in found):
                return False
        self._awaited.pop(collection.name, None)
        return True

    def _nearest(self, collection: _Collection, vector: Vectors, most: int) -> list[dict[str, Any]]:
        search = {"index": self.index_name, "path": "embedding", "queryVector": vector.tolist()}
        sizes = {"limit": most, "numCandidates": min(20 * most, _MOST_CANDIDATES)}
        fields = {"embedding": 1, "score": {"$meta": "vectorSearchScore"}}
        return list(collection.aggregate([{"$vectorSearch": search | sizes}, {"$project": fields}]))

    def _ensure_index(self, collection: _Collection, dimensions: int) -> None:
        if not list(collection.list_search_indexes(self.index_name)):
            field = {"type": "vector", "path": "embedding", "similarity": "cosine"}
            definition = {"fields": [field | {"numDimensions": dimensions}]}
            model = SearchIndexModel(definition, self.index_name, type="vectorSearch")
            collection.create_search_index(model)


_EMBEDDED = {"embedding": {"$ne": None}}


def _stored(row: Row, origin: Origin) -> dict[str, Any]:
    """It is checked here, since a bulk write that fails keeps the rows before the fault."""
    vector = Binary(_VECTOR_HEADER + row.embedding.astype("<f4").tobytes(), VECTOR_SUBTYPE)
    doc: dict[str, Any] = {"_id": row.id, "content": row.content, "metadata": row.metadata}
    doc |= {"embedding": vector, "model": origin.model, "fingerprint": origin.fingerprint}
    try:
        if len(bson.encode(doc)) <= _LARGEST_DOCUMENT:
            return doc
        cause = "it is over 16 MiB"
    except (InvalidDocument, OverflowError, UnicodeError) as error:
        cause = str(error)
    raise ConfigurationError(f"MongoDB cannot hold the document {row.id!r:.120}: {cause:.200}.")


def _exactly(collection: _Collection, vector: Vectors, most: int) -> list[dict[str, Any]]:
    """It holds one batch at a time."""
    nearest: list[dict[str, Any]] = []
    with collection.find(_EMBEDDED, {"embedding": 1}, batch_size=_BATCH) as cursor:
        while batch := list(islice(cursor, _BATCH)):
            batch += nearest
            away = distances(unit([_vector(doc) for doc in batch]), vector)
            nearest = [batch[place] for place in least(away, most)]
    return nearest


def _by_keywords(
    collection: _Collection, among: Mapping[str, Any], keywords: list[str], most: int
) -> list[dict[str, Any]]:
    score = {"keywords": {"$meta": "textScore"}}
    wanted = {**among, "$text": {"$search": " ".join(keywords)}}
    with suppress(errors.OperationFailure):  # A collection that others made may have no text index.
        return list(collection.find(wanted, {"embedding": 1} | score).sort(score).limit(most))
    return []


def _vector(doc: Mapping[str, Any]) -> Vectors:
    """Ours are binary. AutoGen stores a list."""
    if isinstance(stored := doc["embedding"], bytes):
        return np.frombuffer(stored, "<f4", offset=len(_VECTOR_HEADER))
    return np.array(stored, np.float32)


def _wait(is_done: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and not is_done():
        time.sleep(0.5)


def _connect(uri: str) -> pymongo.MongoClient[dict[str, Any]]:
    says_how_long = "serverselectiontimeoutms" in str(uri).lower()
    options: Any = {} if says_how_long else {"serverSelectionTimeoutMS": _SERVER_SECONDS * 1000}
    if str(uri).startswith(("mongodb://", "mongodb+srv://")):
        with suppress(errors.ConfigurationError, ValueError):
            return pymongo.MongoClient(uri, appname="sandloop", **options)
    # Neither it nor the driver's words are quoted: any part of a broken one may be the password.
    raise ConfigurationError(
        "`connection_string` must be a MongoDB URI, such as mongodb://localhost:27017. "
        "Percent-encode its password, and check that an SRV host's name resolves."
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except errors.ConnectionFailure as error:
        cause = str(error).partition(" (configured")[0].partition(", Timeout")[0]
        raise VectorStoreError(
            f"MongoDB could not be reached ({cause:.200}). Check `connection_string`."
        ) from None
    except errors.BulkWriteError as error:
        first, *_ = error.details["writeErrors"] or error.details["writeConcernErrors"]
        raise VectorStoreError(
            f"MongoDB did not finish a write ({first['errmsg']:.200}). Part of it may be stored."
        ) from None
    except errors.PyMongoError as error:
        cause = str(error).partition(", full error")[0]
        raise VectorStoreError(
            f"MongoDB refused ({cause:.200}). Check the login, its rights and `database_name`."
        ) from None
