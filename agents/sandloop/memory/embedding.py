"""Text as vectors, by a sentence-transformers model in ONNX form."""

import os
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.extras import needing
from sandloop_executor.progress import Progress, log_progress

from .protocol import VectorStoreError

Vectors = NDArray[np.float32]

DEFAULT_MODEL = "all-MiniLM-L6-v2"

_FILES = ("onnx/model.onnx", "tokenizer.json")
_TOKENS_READ = 256
_CHARACTERS_READ = 16 * _TOKENS_READ
_TOKENS_IN_A_BATCH = 1024
"""So few that a batch stays in the processor's cache."""
_loading = threading.Lock()


class Embedder:
    """`model` is a sentence-transformers name, or a repository or folder with ONNX weights.

    It is fetched and loaded when it is first used. Only a text's first 256 tokens count.
    """

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_MODEL) -> None:
        self.name = os.fspath(model).removeprefix("sentence-transformers/")

    def __call__(self, texts: Sequence[str]) -> Vectors:
        with _loading:
            session, tokenizer = _loaded(self.name)
        wanted = {it.name for it in session.get_inputs()}
        tokens = [it.ids for it in tokenizer.encode_batch([it[:_CHARACTERS_READ] for it in texts])]
        vectors: dict[int, Vectors] = {}
        for batch in _of_like_length(tokens):
            ids = np.zeros((len(batch), len(tokens[batch[0]])), np.int64)
            mask = np.zeros_like(ids)
            for row, number in enumerate(batch):
                used = slice(len(tokens[number]))
                ids[row, used], mask[row, used] = tokens[number], 1
            given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            states = session.run(None, {name: given[name] for name in wanted})[0]
            sums = np.einsum("btd,bt->bd", states, mask.astype(np.float32))
            vectors.update(zip(batch, sums, strict=True))
        return unit([vectors[number] for number in range(len(texts))])


def unit(vectors: Any) -> Vectors:
    """Raises ConfigurationError for anything but equally long rows of numbers."""
    try:
        rows = np.array(vectors, np.float32, ndmin=2)
    except (TypeError, ValueError):
        rows = np.empty(0, np.float32)
    if rows.ndim != 2 or not np.isfinite(rows).all():
        raise ConfigurationError("Embeddings must be lists of finite numbers, all of one length.")
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return rows


def _of_like_length(tokens: list[list[int]]) -> Iterator[list[int]]:
    """Batches of places, longest first, so that hardly any work goes to padding."""
    order = sorted(range(len(tokens)), key=lambda number: -len(tokens[number]))
    start = 0
    while start < len(order):
        size = _TOKENS_IN_A_BATCH // len(tokens[order[start]])
        yield order[start : start + size]
        start += size


@cache
def _loaded(name: str) -> tuple[Any, Any]:
    with needing("memory", "Embedding text"):
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer, Truncation

    weights, vocabulary = (_file(name, it) for it in _FILES)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Its idle threads would spin, and take the cores from a local model.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_TOKENS_READ)
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    return session, tokenizer.compile()


def _file(name: str, file: str) -> str:
    if (folder := Path(name).expanduser()).is_dir():
        if not (folder / file).is_file():
            raise ConfigurationError(f"The embedding model's folder {name} lacks {file}.")
        return str(folder / file)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository = name if "/" in name else f"Xenova/{name}"
    try:
        if isinstance(kept := try_to_load_from_cache(repository, file), str):
            return kept
        log_progress(Progress(f"Downloading the embedding model {repository}"))
        return hf_hub_download(repository, file)
    except Exception as error:  # The hub's client lets through those of its HTTP library.
        raise VectorStoreError(
            f"{file} of {repository} could not be downloaded ({type(error).__name__}). Check the "
            "name and the connection to huggingface.co, or give a folder as the embedding model."
        ) from error
