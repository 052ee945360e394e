"""`retrieve_config`."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, PositiveInt, ValidationError, field_validator

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.network.allowlist import PUBLIC, AllowList

from ..agents.errors import ArgumentError, refuse_unknown
from ..documents import chunking
from ..documents.download import is_url
from ..documents.reading import SUFFIXES
from ..memory.embedding import DEFAULT_MODEL, Embedder
from ..memory.protocol import VectorDB, VectorDBFactory

CHARACTERS_PER_TOKEN = 4

_SHARED_COLLECTION = "autogen-docs"
_WITHOUT_EFFECT = ("model", "new_docs", "custom_token_count_function", "extra_docs")
"""AutoGen's, for what is worked out here in any case."""


class RetrieveConfig(BaseModel, frozen=True):
    """docs/memory.md gives each key's meaning."""

    task: Literal["default", "code", "qa"] = "default"
    docs_path: list[str] = []
    allow: list[str] = [PUBLIC]
    recursive: bool = True
    custom_text_types: list[str] | None = None
    vector_db: Any = "sqlite"
    db_config: dict[str, Any] = {}
    client: Any = None
    collection_name: str | None = None
    get_or_create: bool = False
    overwrite: bool = False
    embedding_model: str | Path = DEFAULT_MODEL
    embedding_function: Callable[[list[str]], Any] | None = None
    chunk_token_size: PositiveInt = 200
    chunk_mode: Literal["multi_lines", "one_line"] = "multi_lines"
    must_break_at_empty_line: bool = True
    custom_text_split_function: Callable[[str], Iterable[str]] | None = None
    context_max_tokens: PositiveInt = 2000
    distance_threshold: float = -1
    update_context: bool = True
    customized_prompt: str | None = None
    customized_answer_prefix: str = ""
    cite_sources: bool = True

    @classmethod
    def of(cls, given: Mapping[str, Any] | None) -> Self:
        if not isinstance(given, Mapping | None):
            raise ArgumentError("`retrieve_config` must be a dict.")
        refuse_unknown("`retrieve_config` key", given or (), [*cls.model_fields, *_WITHOUT_EFFECT])
        try:
            config = cls(**{key: it for key, it in (given or {}).items() if it is not None})
        except ValidationError as error:
            first = error.errors()[0]
            raise ConfigurationError(
                f"`{first['loc'][0]}` of `retrieve_config` cannot be used. {first['msg']}."
            ) from None
        AllowList(config.allow)
        return config

    @field_validator("docs_path", mode="before")
    @classmethod
    def _as_places(cls, given: Any) -> Any:
        """URLs, and absolute paths."""
        listed = given if isinstance(given, list | tuple | set) else [given]
        if not all(isinstance(it, str | os.PathLike) and str(it) for it in listed):
            raise ValueError("Give a path or a URL, or a list of them")
        return [it if is_url(str(it)) else str(Path(it).expanduser().resolve()) for it in listed]

    @field_validator("allow", "custom_text_types", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @property
    def collection(self) -> str:
        """Unless one is to be shared, each index has its own, so no agent changes another's."""
        if self.collection_name or self.get_or_create or not self.docs_path:
            return self.collection_name or _SHARED_COLLECTION
        taken = [sorted(self.docs_path), self.recursive, sorted(self.custom_text_types or "*")]
        given = repr([taken, self.way_of_splitting, str(self.embedding_model), self._function_name])
        return f"docs-{hashlib.sha256(given.encode(errors='replace')).hexdigest()[:12]}"

    @property
    def suffixes(self) -> frozenset[str]:
        if self.custom_text_types is None:
            return SUFFIXES
        return frozenset(f".{it.lower().lstrip('.')}" for it in self.custom_text_types)

    @property
    def way_of_splitting(self) -> str | None:
        """None if it is a function, which may have changed in any way."""
        if self.custom_text_split_function:
            return None
        return f"{self.chunk_token_size} {self.chunk_mode} {self.must_break_at_empty_line}"

    @property
    def _function_name(self) -> str:
        function = self.embedding_function
        return getattr(function, "__qualname__", type(function).__qualname__)

    def split(self, text: str) -> list[str]:
        """With no chunk twice."""
        size = self.chunk_token_size * CHARACTERS_PER_TOKEN
        if self.custom_text_split_function:
            parts = self.custom_text_split_function(text)
        elif self.chunk_mode == "one_line":
            parts = (it for line in text.split("\n") for it in chunking.chunks(line, size))
        else:
            breaks = chunking.PARAGRAPHS if self.must_break_at_empty_line else chunking.LINES
            parts = chunking.chunks(text, size, breaks)
        return list(dict.fromkeys(part for part in parts if part.strip()))

    def connect(self) -> VectorDB:
        if not isinstance(self.vector_db, str):
            if not hasattr(self.vector_db, "retrieve_docs"):
                raise ConfigurationError('`vector_db` must be "sqlite", "mongodb" or a VectorDB.')
            return self.vector_db  # type: ignore[no-any-return]
        embed = self.embedding_function or Embedder(self.embedding_model)
        options = {"embedding_function": embed} | self.db_config
        return VectorDBFactory.create_vector_db(self.vector_db, **options)
