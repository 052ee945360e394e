"""Chroma with its defaults, in its own environment. The argument is a folder with its inputs."""

import json
import sys
import time
from pathlib import Path

import chromadb
import numpy as np
from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2

_SAMPLE = 128

folder = Path(sys.argv[1])
given = json.loads((folder / "given.json").read_text())
texts, vectors = given["texts"], np.load(folder / "vectors.npy")


class Embedder(ONNXMiniLM_L6_V2):
    """Its default embedder, on the copy of that model which is already here."""

    DOWNLOAD_PATH = folder

    def _download_model_if_not_exists(self) -> None:
        pass


embed = Embedder()
embed(["Load the model."])
started, step = time.perf_counter(), len(texts) // _SAMPLE
own = np.array(embed(texts[::step][:_SAMPLE]))
embedding = (time.perf_counter() - started) * len(texts) / _SAMPLE
if not np.allclose(own, vectors[::step][:_SAMPLE], atol=1e-3):
    sys.exit("Chroma's own vectors differ from those that it was to be given.")

client = chromadb.PersistentClient(folder / "chroma", chromadb.Settings(anonymized_telemetry=False))
collection = client.create_collection("docs", embedding_function=embed)
started, size = time.perf_counter(), client.get_max_batch_size()
for start in range(0, len(texts), size):
    part = slice(start, start + size)
    collection.add(given["ids"][part], vectors[part], documents=texts[part])
storing = time.perf_counter() - started

found, seconds = [], []
for question in given["questions"]:
    started = time.perf_counter()
    found += collection.query(query_texts=[question], n_results=5)["ids"]
    seconds.append(time.perf_counter() - started)
print(json.dumps({"embedding": embedding, "storing": storing, "found": found, "seconds": seconds}))
