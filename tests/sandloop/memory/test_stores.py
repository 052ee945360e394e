"""Both stores, with real embeddings and a real MongoDB."""

import shutil
import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from pymongo.collection import Collection

from sandloop import ConfigurationError, SQLiteVectorDB, VectorDBFactory, VectorStoreError
from sandloop.memory.embedding import Embedder

DOCS = [
    {"id": "cat", "content": "The kitten sleeps on the windowsill.", "metadata": {"legs": 4}},
    {"id": "tax", "content": "Income tax returns are due in January."},
    {"id": 7, "content": "Error E4471 means that the pump is blocked."},
    {"id": "7", "content": "Error E4417 means that the pump is overheating."},
]


@pytest.fixture(params=["sqlite", "mongodb"])
def connect(request, tmp_path, embedder):
    where = {"path": tmp_path}
    if request.param == "mongodb":
        uri = request.getfixturevalue("mongodb")
        where = {"connection_string": uri, "database_name": uuid.uuid4().hex}
    return lambda **more: VectorDBFactory.create_vector_db(request.param, **where, **more)


@pytest.fixture
def store(connect):
    store = connect()
    store.create_collection("notes")
    store.insert_docs(DOCS)
    return store


def ids(store, query, **options):
    return [doc["id"] for doc, _ in store.retrieve_docs([query], "notes", **options)[0]]


def test_meaning_is_found_with_no_word_in_common_and_within_the_usual_threshold(store):
    ((doc, distance),) = store.retrieve_docs(["Where does my cat nap?"], distance_threshold=1.5)[0]
    assert doc == DOCS[0]
    a, b = Embedder()(["Where does my cat nap?", doc["content"]])
    assert distance == pytest.approx(((a - b) ** 2).sum(), abs=1e-4)


def test_a_keyword_finds_what_the_embedding_cannot_see(store):
    padding = "The weather was mild and the harvest came early that year. " * 40
    store.insert_docs([{"id": "far", "content": f"{padding} The pump's serial is ZXQ981."}])
    found = store.retrieve_docs(["ZXQ981"])[0]
    assert found[0][0]["id"] == "far"
    assert found[0][1] > min(distance for _, distance in found)
    assert (ids(store, "E4471")[0], ids(store, "E4417")[0]) == (7, "7")


@pytest.mark.parametrize("query", ['"a" AND (b* NEAR', "-pump $where", "", "\udcff", "the"])
def test_a_query_is_only_ever_words(store, query):
    assert len(ids(store, query)) == len(DOCS)


def test_changes_are_seen_by_another_connection_that_has_already_searched(store, connect):
    other = connect()
    assert ids(other, "kitten", n_results=1) == ["cat"]
    store.insert_docs([{"id": "cat", "content": "Left out."}])
    assert store.get_docs_by_ids(["cat"]) == [DOCS[0]]
    store.update_docs([{"id": "tax", "content": "A puppy chews the slippers."}])
    store.delete_docs(["cat", 7])
    assert ids(other, "young dog") == ["tax", "7"]
    assert ids(other, "January kitten", distance_threshold=1.2) == []


def test_collections(store):
    with pytest.raises(ConfigurationError, match="exists"):
        store.create_collection("notes", get_or_create=False)
    store.create_collection("notes", overwrite=True)
    assert ids(store, "kitten") == []
    store.delete_collection("notes")
    with pytest.raises(ValueError, match="no collection notes"):
        store.get_collection("notes")
    with pytest.raises(ConfigurationError, match="name"):
        store.create_collection("../notes")


def test_vectors_of_another_model_are_refused(store, connect):
    with pytest.raises(ConfigurationError, match="all-MiniLM-L6-v2, in 384"):
        ids(connect(embedding_function=lambda texts: [[1, 0]] * len(texts)), "kitten")
    with pytest.raises(ConfigurationError, match="all-MiniLM-L6-v2"):
        doc = {"id": "x", "content": "x", "embedding": [1] * 384}
        connect(embedding_function=Embedder("other")).insert_docs([doc], "notes")


@pytest.mark.parametrize(
    "doc",
    [
        {"content": "No id."},
        {"id": "x"},
        {"id": 2**64, "content": "x"},
        {"id": "x", "content": "x", "metadata": {"when": object()}},
        {"id": "x", "content": "x", "embedding": [float("nan")] * 384},
        {"id": "x", "content": "x", "embedding": [1, 2]},
    ],
)
def test_a_bad_document_stores_nothing(store, doc):
    with pytest.raises(ConfigurationError):
        store.insert_docs([{"id": "good", "content": "Fine."}, doc])
    assert len(store.get_docs_by_ids()) == len(DOCS)


def test_a_function_is_known_by_its_vectors(connect):
    def model(*vector):
        return connect(embedding_function=lambda texts: [vector] * len(texts))

    model(1, 0, 0).create_collection("notes")
    model(1, 0, 0).insert_docs(DOCS[:1], "notes")
    assert ids(model(1, 0.01, 0), "kitten") == ["cat"]
    with pytest.raises(ConfigurationError, match="another function"):
        ids(model(1, 1, 0), "kitten")
    with pytest.raises(ConfigurationError, match="another function"):
        model(0, 1, 0).insert_docs(DOCS, "notes")


def test_search_is_exact_over_many_batches(connect):
    vectors = np.random.default_rng(0).normal(size=(4500, 8))
    store = connect(embedding_function=lambda texts: [vectors[0]])
    store.create_collection("notes")
    store.insert_docs([{"id": n, "content": "", "embedding": it} for n, it in enumerate(vectors)])
    likeness = vectors @ vectors[0] / np.linalg.norm(vectors, axis=1)
    assert ids(store, "", n_results=60) == list(np.argsort(-likeness)[:60])


def test_an_embedding_does_not_depend_on_its_batch(embedder):
    texts = ["Short.", "A much longer sentence about nothing at all. " * 20, ""]
    alone = np.vstack([Embedder()([text]) for text in texts])
    assert np.allclose(Embedder()(texts), alone, atol=1e-4)


def test_writers_share_a_file(tmp_path):
    def write(n):
        store = SQLiteVectorDB(path=tmp_path)
        store.create_collection("notes")
        store.insert_docs([{"id": n, "content": "x", "embedding": [1, n]}])
        return store

    with ThreadPoolExecutor(8) as pool:
        *_, store = pool.map(write, range(16))
    assert len(store.get_docs_by_ids()) == 16


def test_format_1_opens(tmp_path, embedder):
    shutil.copy(Path(__file__).with_name("format_1.vectors.sqlite"), tmp_path)
    found = SQLiteVectorDB(path=tmp_path).retrieve_docs(["my cat", "E4471"], "format_1", 1)
    assert [pairs[0][0]["id"] for pairs in found] == ["cat", 7]
    SQLiteVectorDB(path=tmp_path).update_docs(DOCS, "format_1")
    other = SQLiteVectorDB(path=tmp_path, embedding_function=lambda texts: [[1] * 384])
    with pytest.raises(ConfigurationError, match="other vectors"):
        other.retrieve_docs(["my cat"], "format_1")


@pytest.mark.parametrize(
    ("script", "said"),
    [("CREATE TABLE mine (a)", "another program's"), ("PRAGMA user_version = 2", "newer")],
)
def test_a_file_that_is_not_ours_to_read_is_left_alone(tmp_path, script, said):
    with closing(sqlite3.connect(file := tmp_path / "notes.vectors.sqlite")) as db:
        db.executescript(script)
    before = file.read_bytes()
    with pytest.raises(VectorStoreError, match=said):
        SQLiteVectorDB(path=tmp_path).create_collection("notes", overwrite=True)
    assert file.read_bytes() == before


def test_mongodb_reads_a_collection_as_autogen_wrote_it(mongodb, embedder):
    store = VectorDBFactory.create_vector_db("mongodb", connection_string=mongodb)
    vectors = Embedder()([doc["content"] for doc in DOCS]).tolist()
    store.db.notes.insert_many(
        {"_id": doc["id"], "content": doc["content"], "metadata": None, "embedding": vector}
        for doc, vector in zip(DOCS, vectors, strict=True)
    )
    assert ids(store, "When is my tax due?")[0] == "tax"


@pytest.fixture
def mongo(mongodb):
    where = {"connection_string": mongodb, "database_name": uuid.uuid4().hex}
    options = {"collection_name": "notes", "embedding_function": lambda texts: [[1, 0]]}
    return VectorDBFactory.create_vector_db("mongodb", **where, **options)


def at(id_, angle, **more):
    return {"id": id_, "content": "", "embedding": [np.cos(angle), np.sin(angle)]} | more


def test_mongodb_says_why_a_write_failed(mongo):
    for more, said in (
        ({"content": "x" * 2**24}, "16 MiB"),
        ({"metadata": {"n": 2**64}}, "8-byte"),
    ):
        with pytest.raises(ConfigurationError, match=f"document 2: .*{said}"):
            mongo.insert_docs([at(1, 0), at(2, 0, **more)])
    assert mongo.get_docs_by_ids() == []
    mongo.db.command("collMod", "notes", validator={"content": "Only this."})
    with pytest.raises(VectorStoreError, match="failed validation"):
        mongo.insert_docs([at(1, 0)])


def test_mongodb_uses_a_search_index_only_while_it_is_up_to_date(mongo, monkeypatch):
    """The server has no search. Like Atlas, this ranks a copy and then looks each row up."""
    index, copy = {"status": "READY", "queryable": True}, {}

    def search(collection, stages):
        asked = stages[0]["$vectorSearch"]
        assert asked["limit"] <= asked["numCandidates"] <= 10_000
        scores = {id_: (1 + np.dot(it, asked["queryVector"])) / 2 for id_, it in copy.items()}
        best = sorted(scores, key=scores.get, reverse=True)[: asked["limit"]]
        return [it | {"score": scores[it["_id"]]} for it in collection.find({"_id": {"$in": best}})]

    def catch_up():
        copy.clear()
        docs = mongo.get_docs_by_ids(include=["embedding"])
        copy.update((it["id"], it["embedding"]) for it in docs)

    def nearest():
        return ids(mongo, "", n_results=1)

    monkeypatch.setattr(Collection, "aggregate", search)
    monkeypatch.setattr(Collection, "list_search_indexes", lambda *_: [index])
    mongo.insert_docs([at(n, 1 + n / 100) for n in range(80)])
    catch_up()
    mongo.update_docs([at(79, 0.9)])
    assert nearest() == [79]
    catch_up()
    mongo.update_docs([at("new", 0.8), at(0, 1)])
    assert nearest() == ["new"]
    catch_up()
    mongo.db.notes.insert_one({"_id": "theirs", "content": "", "embedding": [1, 0]})
    assert nearest() == ["new"]
    index["status"] = "STALE"
    assert nearest() == ["theirs"]
    index["status"] = "READY"
    catch_up()
    mongo.delete_docs(["theirs", "new", 79, *range(45)])
    assert ids(mongo, "", n_results=5) == [45, 46, 47, 48, 49]


@pytest.mark.parametrize("uri", ["me:hunter2@host", "mongodb://me:hun@ter2@host", "{socket}"])
def test_a_bad_connection_string_keeps_its_password(uri, tmp_path):
    socket = str(tmp_path / "none.sock").replace("/", "%2F")
    uri = uri.format(socket=f"mongodb://me:hunter2@{socket}/?serverSelectionTimeoutMS=1")
    with pytest.raises((ConfigurationError, VectorStoreError), match="connection_string") as raised:
        VectorDBFactory.create_vector_db("mongodb", connection_string=uri)
    assert "ter2" not in str(raised.value)


def test_a_writer_that_loses_the_race_to_create_a_file_finds_it_filled(tmp_path, monkeypatch):
    winner, loser = SQLiteVectorDB(path=tmp_path), SQLiteVectorDB(path=tmp_path)
    winner.create_collection("notes")
    winner.insert_docs([{"id": 1, "content": "x", "embedding": [1, 0]}])
    monkeypatch.setattr(loser, "_exists", lambda name: False)
    loser.create_collection("notes")
    assert len(winner.get_docs_by_ids()) == 1
