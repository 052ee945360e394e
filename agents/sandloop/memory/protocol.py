"""The one interface of a vector store, and making one by name."""

from collections.abc import Sequence
from typing import Any, NotRequired, Protocol, TypedDict

from sandloop_executor.errors import ConfigurationError, SandloopError
from sandloop_executor.options import unknown

ItemID = str | int

_EMBEDDED = ("sqlite", "chroma", "chromadb")
_MONGODB = ("mongodb", "mongo")


class VectorStoreError(SandloopError):
    """A vector store or its embedding model could not be reached, read or written."""


class Document(TypedDict):
    id: ItemID
    content: NotRequired[str]
    metadata: NotRequired[dict[str, Any] | None]
    embedding: NotRequired[Sequence[float] | None]


QueryResults = list[list[tuple[Document, float]]]
"""For each query its documents, best first, each with its distance."""


class VectorDB(Protocol):
    """Every method blocks. With no `collection_name`, it is the one last created or got.

    A distance is the squared one between unit vectors: 0 is the same, and 2 is unrelated.
    """

    def create_collection(
        self, collection_name: str, overwrite: bool = False, get_or_create: bool = True
    ) -> Any: ...

    def get_collection(self, collection_name: str | None = None) -> Any:
        """Raises ValueError if there is none."""

    def delete_collection(self, collection_name: str) -> Any: ...

    def insert_docs(
        self, docs: Sequence[Document], collection_name: str | None = None, upsert: bool = False
    ) -> None:
        """Without `upsert`, a document whose id is taken is left out."""

    def update_docs(self, docs: Sequence[Document], collection_name: str | None = None) -> None: ...

    def delete_docs(self, ids: Sequence[ItemID], collection_name: str | None = None) -> None: ...

    def get_docs_by_ids(
        self,
        ids: Sequence[ItemID] | None = None,
        collection_name: str | None = None,
        include: Sequence[str] | None = None,
    ) -> list[Document]:
        """All of them, with no `ids`. `include` names fields: by default, content and metadata."""

    def retrieve_docs(
        self,
        queries: Sequence[str],
        collection_name: str | None = None,
        n_results: int = 10,
        distance_threshold: float = -1,
    ) -> QueryResults:
        """Only what is nearer than `distance_threshold`, unless that is negative."""


class VectorDBFactory:
    @staticmethod
    def create_vector_db(db_type: str, **db_config: Any) -> VectorDB:
        """`chroma`, which is AutoGen's embedded store, gives ours."""
        if db_type.lower() in _EMBEDDED:
            from .sqlite import SQLiteVectorDB

            return SQLiteVectorDB(**db_config)
        if db_type.lower() in _MONGODB:
            from .mongodb import MongoDBAtlasVectorDB

            return MongoDBAtlasVectorDB(**db_config)
        said = unknown("vector store", db_type, ("sqlite", "mongodb"))
        raise ConfigurationError(f"{said} For another, pass an object that is a VectorDB.")
