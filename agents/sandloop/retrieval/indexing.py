"""Bringing a collection in step with its documents, at the cost of what has changed.

The collection is its own record: each chunk carries its document's digest and number of chunks. So
a run that is killed leaves a document that is seen to be incomplete, and the next finishes it.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from sandloop_executor.progress import OnProgress, Progress

from ..documents import DocumentError, reading
from ..memory.protocol import Document, ItemID, VectorDB
from .config import RetrieveConfig
from .sources import Source, sources_at

_BATCH = 512
_JOB = "Indexing documents"


@dataclass(slots=True)
class Indexed:
    """What an update did."""

    documents: int = 0
    changed: int = 0
    chunks_embedded: int = 0
    chunks_removed: int = 0


class Indexer:
    """For one update. `warn` is told of each document that is passed over."""

    def __init__(
        self,
        store: VectorDB,
        config: RetrieveConfig,
        on_progress: OnProgress,
        warn: Callable[[str], None],
    ) -> None:
        self._store, self._config, self._collection = store, config, config.collection
        self._on_progress, self._warn = on_progress, warn
        self._stored: defaultdict[str, dict[ItemID, dict[str, Any]]] = defaultdict(dict)
        self._waiting: list[Document] = []
        self._done = Indexed()

    def update(self) -> Indexed:
        """Raises DocumentError if no document at all can be had."""
        for doc in self._store.get_docs_by_ids(None, self._collection, ["metadata"]):
            if (about := doc.get("metadata")) and about.keys() >= {"key", "digest", "chunks"}:
                self._stored[about["key"]][doc["id"]] = about
        faults: list[DocumentError] = []
        sources, folders = self._listed(faults)
        try:
            self._read_all(sources, faults)
            self._flush()
        finally:
            if self._done.changed:
                self._on_progress(Progress(_JOB, done=True))
        present = {source.key for source in sources}
        for key, chunks in self._stored.items():
            if key not in present and key.startswith(folders) and self._is_gone(key):
                self._remove(chunks)
        if not self._done.documents:
            raise faults[0] if faults else self._nothing_found()
        for fault in faults:
            self._warn(str(fault))
        return self._done

    def _listed(self, faults: list[DocumentError]) -> tuple[list[Source], tuple[str, ...]]:
        sources: dict[str, Source] = {}
        for place in self._config.docs_path:
            try:
                sources |= {source.key: source for source in sources_at(place, self._config)}
            except DocumentError as fault:
                faults.append(fault)
        return list(sources.values()), tuple(self._config.docs_path)

    def _is_gone(self, key: str) -> bool:
        """In a shared collection, a file that is only left out here may be another's."""
        is_own = not (self._config.collection_name or self._config.get_or_create)
        return is_own or not os.path.lexists(key)

    def _read_all(self, sources: list[Source], faults: list[DocumentError]) -> None:
        whole, before = sum(source.size for source in sources) or 1, 0
        for source in sources:
            try:
                for part in self._read(source):
                    fraction = (before + part * source.size) / whole
                    self._on_progress(Progress(_JOB, source.name, fraction))
                self._done.documents += 1
            except DocumentError as fault:
                if source.key.startswith("url:") and self._stored[source.key]:
                    self._done.documents += 1
                    fault = DocumentError(f"{fault} Its earlier copy is used.")
                else:
                    self._remove(self._stored.pop(source.key, {}))
                faults.append(fault)
            before += source.size

    def _read(self, source: Source) -> Iterable[float]:
        """Yields how far it is, unless the document is as it was."""
        data, suffix, charset = source.fetch()
        way, stored = self._config.way_of_splitting, self._stored[source.key]
        digest = _digest(data, f"{reading.VERSION} {way} {source.name}".encode())
        state = (digest, len(stored))
        if way and stored and all((it["digest"], it["chunks"]) == state for it in stored.values()):
            return
        if not (stored or data.strip()):
            return
        self._done.changed += 1
        yield 0
        texts = self._config.split(reading.text_in(data, source.name, suffix, charset))
        about = {"source": source.name, "key": source.key, "digest": digest, "chunks": len(texts)}
        key = source.key.encode()
        wanted: dict[ItemID, str] = {_digest(key, it.encode(errors="replace")): it for it in texts}
        self._remove(stored.keys() - wanted.keys())
        ids = [id_ for id_ in wanted if stored.get(id_) != about]
        for start in range(0, len(ids), _BATCH):
            batch = ids[start : start + _BATCH]
            kept = self._embeddings([id_ for id_ in batch if id_ in stored])
            self._done.chunks_embedded += len(batch) - len(kept)
            self._waiting += (
                {"id": id_, "content": wanted[id_], "metadata": about, "embedding": kept.get(id_)}
                for id_ in batch
            )
            if len(self._waiting) >= _BATCH:
                self._flush()
                yield (start + len(batch)) / len(ids)

    def _embeddings(self, ids: list[ItemID]) -> dict[ItemID, Any]:
        docs = self._store.get_docs_by_ids(ids, self._collection, ["embedding"]) if ids else []
        return {it["id"]: it["embedding"] for it in docs if it.get("embedding") is not None}

    def _flush(self) -> None:
        if self._waiting:
            self._store.insert_docs(self._waiting, self._collection, upsert=True)
        self._waiting = []

    def _remove(self, ids: Iterable[ItemID]) -> None:
        if listed := list(ids):
            self._store.delete_docs(listed, self._collection)
            self._done.chunks_removed += len(listed)

    def _nothing_found(self) -> DocumentError:
        return DocumentError(
            f"There is no document in {', '.join(self._config.docs_path)}. "
            f"These kinds are taken: {' '.join(sorted(self._config.suffixes))}. "
            "`custom_text_types` names others."
        )


def _digest(first: bytes, second: bytes) -> str:
    return hashlib.sha256(hashlib.sha256(first).digest() + second).hexdigest()[:24]
