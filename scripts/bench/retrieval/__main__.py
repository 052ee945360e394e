"""Indexes each corpus in both stores, asks every question, and prints Markdown."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download

from bench.environments import python_for
from sandloop import RetrieveUserProxyAgent
from sandloop.memory.embedding import DEFAULT_MODEL, Embedder
from sandloop.retrieval.config import RetrieveConfig

from .corpus import SPLITS, fill, questions

_CHUNK_TOKENS = {10_000: 200, 100_000: 50}
"""The manuals have too little text for 100,000 chunks of the default size."""


class TimedEmbedder(Embedder):
    seconds = 0.0

    def __call__(self, texts: Any) -> Any:
        started = time.perf_counter()
        vectors = super().__call__(texts)
        self.seconds += time.perf_counter() - started
        return vectors


def measure(size: int, folder: Path) -> None:
    config: dict[str, Any] = {"docs_path": folder / "docs", "db_config": {"path": folder}}
    config |= {"chunk_token_size": _CHUNK_TOKENS[size], "embedding_function": TimedEmbedder()}
    fill(folder / "docs", size, RetrieveConfig.of(config))
    Embedder()(["Load the model."])
    agent = RetrieveUserProxyAgent(retrieve_config=config)
    whole, again = (_timed(agent.update_index)[1] for _ in range(2))
    embedding, store = config["embedding_function"].seconds, agent.vector_db
    docs = {it["id"]: it for it in store.get_docs_by_ids()}

    def recall(found: list[list[str]], split: str) -> str:
        results, asked = (
            dict(zip((it.text for it in questions()), found, strict=True)),
            questions([split]),
        )
        hits = sum(
            any(
                question.is_answered_by(docs[it]["metadata"]["source"], docs[it]["content"])
                for it in results[question.text]
            )
            for question in asked
        )
        return f"{hits} of {len(asked)}"

    def row(name: str, embedding: str, storing: float, found: Any, seconds: list[float]) -> None:
        query = f"{statistics.median(seconds) * 1000:.0f} ms | {seconds[0] * 1000:.0f} ms"
        hits = " | ".join(recall(found, split) for split in SPLITS)
        print(f"| {len(docs):,} | {name} | {hits} | {embedding} s | {storing:.1f} s | {query} |")

    asked = [_timed(store.retrieve_docs, [it.text], n_results=5) for it in questions()]
    found = [[doc["id"] for doc, _ in results[0]] for results, _ in asked]
    row("Sandloop", f"{embedding:.0f}", whole - embedding, found, [it for _, it in asked])
    chroma = _chroma(folder, store, docs)
    row(
        "Chroma",
        f"about {chroma['embedding']:.0f}",
        *map(chroma.get, ("storing", "found", "seconds")),
    )
    print(f"| | Sandloop, with nothing changed | | | 0 s | {again:.1f} s | | |", flush=True)


def _chroma(folder: Path, store: Any, docs: dict[str, Any]) -> Any:
    ids = list(docs)
    vectors = {
        doc["id"]: np.float32(doc["embedding"])
        for start in range(0, len(ids), 5000)
        for doc in store.get_docs_by_ids(ids[start : start + 5000], include=["embedding"])
    }
    np.save(folder / "vectors.npy", [vectors[it] for it in ids])
    given = {"ids": ids, "texts": [docs[it]["content"] for it in ids]}
    given["questions"] = [question.text for question in questions()]
    (folder / "given.json").write_text(json.dumps(given))
    (folder / "onnx").mkdir()
    for file in ("onnx/model.onnx", "tokenizer.json"):
        copy = hf_hub_download(f"Xenova/{DEFAULT_MODEL}", file, local_files_only=True)
        (folder / "onnx" / Path(file).name).symlink_to(copy)
    worker = Path(__file__).with_name("chroma_worker.py")
    return json.loads(subprocess.check_output([python_for("chroma"), "-I", worker, folder]))


def _timed(function: Any, *arguments: Any, **named: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return function(*arguments, **named), time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/benchmark-retrieval", description=__doc__)
    sizes = list(_CHUNK_TOKENS)
    parser.add_argument("--chunks", type=int, nargs="+", choices=sizes, default=sizes)
    chosen = parser.parse_args().chunks
    python_for("chroma")
    print("| Chunks | Store | Tuning | Held out | Embedding | Storing | A query | First |")
    print("|--:|---|--:|--:|--:|--:|--:|--:|")
    for size in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            measure(size, Path(scratch))
