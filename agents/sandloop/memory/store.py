"""What Sandloop's own vector stores share: the checks, the embedding and the ranking."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count

from .embedding import Embedder, Vectors, unit
from .protocol import Document, ItemID, QueryResults

EmbeddingFunction = Callable[[list[str]], Any]

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
_FIELDS = {"content": "content", "metadata": "metadata", "embedding": "embedding"}
_FIELDS |= {"documents": "content", "metadatas": "metadata", "embeddings": "embedding"}
_PROBE = "Which model is this? In 2 of 3 cases, the quick brown fox jumps over the lazy dog."
"""Its vector is stored, so it must never change."""
_SIZE_OF_A_FINGERPRINT = 32
_SAME_MODEL = 0.1
"""The distance between two fingerprints that rounding and quantising may account for."""
_LEAST_CANDIDATES = 50
_MOST_KEYWORDS = 32
_WEIGHT_OF_KEYWORDS = 0.3
"""The best keyword match counts as this much nearer than it is."""
_WEIGHT_OF_A_LONE_KEYWORD = 1
"""Such a query looks up a name or a code, of which the embedding makes little."""
_COMMON_WORDS = """
    a about after all also am an and any are as at be been but by can could did do does for from
    get had has have how i if in into is it its me my no not of on one or our s should so some t
    than that the their them then there these they this to up us use want was way we were what when
    where which while who why will with would you your
"""
_COMMON = frozenset(_COMMON_WORDS.split())


class Row(NamedTuple):
    id: ItemID
    content: str
    metadata: dict[str, Any] | None
    embedding: Vectors


class Origin(NamedTuple):
    """What made a collection's vectors. `model` is None for a function of the user's."""

    model: str | None
    dimensions: int
    fingerprint: bytes | None = None
    """None until the store has embedded a text for it."""


class Candidate(NamedTuple):
    distance: float
    keyword_score: float = 0


class Store(ABC):
    """A `VectorDB`. It ranks by distance and by keywords together, and reports the distance."""

    def __init__(self, embedding_function: EmbeddingFunction | None) -> None:
        if not (embedding_function is None or callable(embedding_function)):
            raise ConfigurationError("`embedding_function` must take a list of texts.")
        self.embedding_function = function = embedding_function or Embedder()
        self.active_collection: str | None = None
        self._model = function.name if isinstance(function, Embedder) else None

    def create_collection(
        self, collection_name: str, overwrite: bool = False, get_or_create: bool = True
    ) -> str:
        name = _checked(collection_name)
        if overwrite:
            self._drop(name)
        elif not get_or_create and self._exists(name):
            raise ConfigurationError(
                f"The collection {name} exists. Pass get_or_create=True or overwrite=True."
            )
        self._create(name)
        self.active_collection = name
        return name

    def get_collection(self, collection_name: str | None = None) -> str:
        self.active_collection = name = self._existing(collection_name)
        return name

    def delete_collection(self, collection_name: str) -> None:
        self._drop(_checked(collection_name))
        if self.active_collection == collection_name:
            self.active_collection = None

    def insert_docs(
        self, docs: Sequence[Document], collection_name: str | None = None, upsert: bool = False
    ) -> None:
        name, by_id = self._existing(collection_name), _by_id(docs)
        for taken in [] if upsert else self._read(name, list(by_id), set()):
            del by_id[taken["id"]]
        if not by_id:
            return
        texts = {id_: it["content"] for id_, it in by_id.items() if it.get("embedding") is None}
        made = dict(zip(texts, self._embed(list(texts.values())), strict=True)) if texts else {}
        vectors = unit([made.get(id_, it.get("embedding")) for id_, it in by_id.items()])
        rows = [
            Row(id_, _storable(doc["content"]), _as_json(doc), vector)
            for (id_, doc), vector in zip(by_id.items(), vectors, strict=True)
        ]
        ours = Origin(self._model, vectors.shape[1], self._fingerprint if texts else None)
        self._write(name, rows, _agreed(name, self._origin(name) or ours, ours))

    def update_docs(self, docs: Sequence[Document], collection_name: str | None = None) -> None:
        self.insert_docs(docs, collection_name, upsert=True)

    def delete_docs(self, ids: Sequence[ItemID], collection_name: str | None = None) -> None:
        self._delete(self._existing(collection_name), _listed(ids))

    def get_docs_by_ids(
        self,
        ids: Sequence[ItemID] | None = None,
        collection_name: str | None = None,
        include: Sequence[str] | None = None,
    ) -> list[Document]:
        fields = {_FIELDS[it] for it in include or ("content", "metadata") if it in _FIELDS}
        chosen = None if ids is None else _listed(ids)
        return self._read(self._existing(collection_name), chosen, fields)

    def retrieve_docs(
        self,
        queries: Sequence[str],
        collection_name: str | None = None,
        n_results: int = 10,
        distance_threshold: float = -1,
    ) -> QueryResults:
        name, queries = self._existing(collection_name), _listed(queries)
        count("n_results", n_results, least=1)
        if not queries or (theirs := self._origin(name)) is None:
            return [[] for _ in queries]
        vectors = self._embed(queries)
        _agreed(name, theirs, Origin(self._model, vectors.shape[1], self._fingerprint))
        return [
            self._ranked(name, query, vector, n_results, distance_threshold)
            for query, vector in zip(queries, vectors, strict=True)
        ]

    def _ranked(
        self, name: str, query: str, vector: Vectors, wanted: int, threshold: float
    ) -> list[tuple[Document, float]]:
        keywords = _keywords(query)
        found = self._search(name, vector, keywords, max(wanted, _LEAST_CANDIDATES))
        weight = _WEIGHT_OF_A_LONE_KEYWORD if len(keywords) == 1 else _WEIGHT_OF_KEYWORDS
        best = max((it.keyword_score for it in found.values()), default=0) or 1

        def rank(id_: ItemID) -> float:
            return found[id_].distance - weight * found[id_].keyword_score / best

        near = (id_ for id_, it in found.items() if threshold < 0 or it.distance < threshold)
        chosen = sorted(near, key=rank)[:wanted]
        docs = {it["id"]: it for it in self._read(name, chosen, {"content", "metadata"})}
        return [(docs[id_], max(found[id_].distance, 0)) for id_ in chosen if id_ in docs]

    def _embed(self, texts: list[str]) -> Vectors:
        vectors = unit(self.embedding_function([_storable(text) for text in texts]))
        if len(vectors) != len(texts):
            raise ConfigurationError("`embedding_function` must give one vector for each text.")
        return vectors

    @cached_property
    def _fingerprint(self) -> bytes:
        """One text's vector, projected onto a few fixed directions, which keeps distances."""
        (vector,), size = self._embed([_PROBE]), _SIZE_OF_A_FINGERPRINT
        directions = np.random.RandomState(0).standard_normal((size, len(vector)))
        return bytes((directions @ vector / size**0.5).astype("<f4").tobytes())

    def _existing(self, name: str | None) -> str:
        if (name := name or self.active_collection) is None:
            raise ConfigurationError("No collection is named. Call create_collection first.")
        if not self._exists(_checked(name)):
            raise ConfigurationError(f"There is no collection {name}. Create it first.")
        return name

    @abstractmethod
    def _exists(self, name: str) -> bool: ...

    @abstractmethod
    def _create(self, name: str) -> None:
        """Unless it exists."""

    @abstractmethod
    def _drop(self, name: str) -> None:
        """If it exists."""

    @abstractmethod
    def _origin(self, name: str) -> Origin | None:
        """None while it is empty."""

    @abstractmethod
    def _write(self, name: str, rows: list[Row], origin: Origin) -> None:
        """Each replaces any with its id."""

    @abstractmethod
    def _delete(self, name: str, ids: list[ItemID]) -> None: ...

    @abstractmethod
    def _read(self, name: str, ids: list[ItemID] | None, fields: set[str]) -> list[Document]: ...

    @abstractmethod
    def _search(
        self, name: str, vector: Vectors, keywords: list[str], most: int
    ) -> dict[ItemID, Candidate]:
        """The `most` that are nearest, and at least the `most` that best match any keyword.

        Each has both its scores. Counted as no match, the nearest would lose in a large collection.
        """


def distances(rows: Vectors, vector: Vectors) -> Vectors:
    return 2 - 2 * (rows @ vector)


def least(values: Vectors, how_many: int) -> list[int]:
    """The places of the smallest, in no order."""
    if len(values) <= how_many:
        return list(range(len(values)))
    return list(map(int, np.argpartition(values, how_many)[:how_many]))


def _agreed(name: str, theirs: Origin, ours: Origin) -> Origin:
    """Vectors of two models can be compared, but the result would mean nothing."""
    is_other = bool(ours.model and theirs.model and ours.model != theirs.model)
    if ours.fingerprint and theirs.fingerprint:
        apart = np.frombuffer(ours.fingerprint, "<f4") - np.frombuffer(theirs.fingerprint, "<f4")
        is_other |= bool(apart @ apart > _SAME_MODEL)
    if is_other or ours.dimensions != theirs.dimensions:
        raise ConfigurationError(
            f"The collection {name} was embedded by {theirs.model or 'another function'}, in "
            f"{theirs.dimensions} dimensions, and this model gives other vectors. "
            "Use that one, another collection, or overwrite=True."
        )
    return theirs._replace(fingerprint=theirs.fingerprint or ours.fingerprint)


def _keywords(query: str) -> list[str]:
    words = dict.fromkeys(re.findall(r"\w+", query.lower()))
    return [word for word in words if word not in _COMMON][:_MOST_KEYWORDS]


def _checked(name: str) -> str:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ConfigurationError(
            f"{name!r:.120} cannot be a collection's name. Use up to 100 letters, digits and _.-"
        )
    return name


def _listed(given: Sequence[Any]) -> list[Any]:
    return [given] if isinstance(given, str | int) else list(given)


def _by_id(docs: Sequence[Document]) -> dict[ItemID, Document]:
    for doc in docs:
        is_whole = isinstance(doc, Mapping) and isinstance(doc.get("content"), str)
        if not (is_whole and isinstance(doc.get("id"), str | int)):
            raise ConfigurationError('A document is a dict such as {"id": "a", "content": "..."}.')
        id_ = doc["id"]
        if not (id_ == _storable(id_) if isinstance(id_, str) else id_.bit_length() < 64):
            raise ConfigurationError(f"The id {id_!r:.120} is neither Unicode nor a 64-bit number.")
    return {doc["id"]: doc for doc in docs}


def _as_json(doc: Document) -> Any:
    """Its metadata, as every store gives it back."""
    try:
        return json.loads(json.dumps(doc.get("metadata")))
    except (TypeError, ValueError) as error:
        raise ConfigurationError(f"The metadata of {doc['id']} is not JSON: {error}.") from None


def _storable(text: str) -> str:
    """A lone surrogate, as in an undecodable file name, has no form in UTF-8."""
    return text.encode(errors="replace").decode()
