import io
import sys

import pytest

from sandloop import (
    AssistantAgent,
    ConfigurationError,
    DocumentError,
    NoticeEvent,
    ProgressEvent,
    RetrieveAssistantAgent,
    RetrieveUserProxyAgent,
    ScriptedModel,
    watch_chats,
)
from sandloop.retrieval.citing import with_sources
from sandloop.retrieval.indexing import Indexed
from tests.rig.documents import Pages, pdf, word
from tests.rig.model_server import ModelServer


def sections(*texts):
    return "".join(f"# Part {n}\n\n{text} {'More words. ' * 20}\n" for n, text in enumerate(texts))


@pytest.fixture(autouse=True)
def docs(tmp_path, monkeypatch, embedder):
    monkeypatch.chdir(tmp_path)
    (docs := tmp_path / "docs").mkdir()
    (docs / "ferry.md").write_text("The ferry to the island leaves at nine.")
    (docs / "bees.txt").write_text("A hive holds fifty thousand bees.")
    return docs


def proxy(**config):
    return RetrieveUserProxyAgent(
        "proxy",
        "NEVER",
        retrieve_config={"docs_path": "docs"} | config,
        code_execution_config=False,
    )


def best(agent, question):
    agent.message_generator(agent, None, {"problem": question, "n_results": 1})
    return agent.sources[0]


def chat(agent, replies, kind=AssistantAgent, **context):
    with ModelServer(replies) as server:
        assistant = kind("assistant", llm_config={"model": "m", "base_url": server.base_url})
        result = agent.initiate_chat(assistant, message=agent.message_generator, **context)
    return result, [request["messages"][1:] for request in server.requests]


def test_each_kind_of_document_is_found_by_its_meaning(docs):
    (docs / "deep").mkdir()
    (docs / "deep/Lease.PDF").write_bytes(pdf("Contents", "The rent is due on the first Monday."))
    (docs / "menu.docx").write_bytes(word("Lunch", "We serve:", [("Leek soup", "4.50")]))
    (docs / "stars.html").write_text("<script>rent</script><p>Jupiter has many moons.</p>")
    with Pages({"/chess": pdf("A bishop moves diagonally."), "/x.pdf": b""}) as site:
        site.pages["/chess"] = {
            "status": 200,
            "body": site.pages["/chess"],
            "Content_Type": "application/pdf",
        }
        agent = proxy(docs_path=[docs, f"{site.url}/chess"], allow=[site.authority])
        assert best(agent, "When must I pay my landlord?") == "docs/deep/Lease.PDF"
    assert best(agent, "What does a bowl of broth cost?") == "docs/menu.docx"
    assert "| Leek soup | 4.50 |" in agent.passages[0]["content"]
    assert best(agent, "planets") == "docs/stars.html"
    assert best(agent, "rules of a board game") == f"{site.url}/chess"
    assert best(agent, "When is the boat?") == "docs/ferry.md"


@pytest.mark.parametrize("vector_db", ["chroma", "mongodb"])
def test_only_what_changed_is_indexed_again(docs, vector_db, request):
    config = {"vector_db": vector_db}
    if vector_db == "mongodb":
        config["db_config"] = {"connection_string": request.getfixturevalue("mongodb")}
    (docs / "long.md").write_text(sections("Apples.", "Bricks.", "Clouds."))
    assert proxy(**config).update_index() == Indexed(3, 3, 5, 0)
    assert proxy(**config).update_index() == Indexed(3, 0, 0, 0)
    (docs / "long.md").write_text(sections("Apples.", "Volcanoes.", "Clouds."))
    (docs / "bees.txt").unlink()
    agent = proxy(**config)
    assert agent.update_index() == Indexed(2, 1, 1, 2)
    kept = str(agent.vector_db.get_docs_by_ids())
    assert ("Volcanoes" in kept, "Bricks" in kept, "hive" in kept) == (True, False, False)
    assert proxy(**config).update_index().changed == 0


def test_a_document_that_was_half_stored_is_finished(docs):
    (docs / "long.md").write_text(sections("Apples.", "Bricks.", "Clouds."))
    (agent := proxy()).update_index()
    lost = [doc["id"] for doc in agent.vector_db.get_docs_by_ids() if "Clouds" in doc["content"]]
    agent.vector_db.delete_docs(lost)
    assert proxy().update_index() == Indexed(3, 1, 1, 0)


def test_other_documents_share_a_collection_only_by_name(docs):
    ferry, bees = ({"docs_path": docs / name} for name in ("ferry.md", "bees.txt"))
    proxy(**ferry).update_index()
    assert best(proxy(**bees), "ferry") == "bees.txt"
    for config in (ferry, bees):
        proxy(**config, collection_name="all").update_index()
    assert best(proxy(docs_path=None, collection_name="all"), "ferry") == "ferry.md"
    assert best(proxy(**bees, collection_name="all", overwrite=True), "ferry") == "bees.txt"


def test_what_is_passed_over_is_reported_and_an_outage_loses_nothing(docs):
    (docs / "old.txt").write_bytes("Caf\xe9".encode("cp1252"))
    (docs / "credentials.json").write_text('{"password": "ferry"}')
    events = []
    with Pages({"/": "<p>Jupiter has many moons.</p>"}) as site, watch_chats(events.append):
        config = {"docs_path": [docs, site.url, "absent"], "allow": [site.authority]}
        assert proxy(**config).update_index().documents == 3
        site.pages.clear()
        assert best(proxy(**config), "planets") == site.url
    notices = " ".join(it.content for it in events if isinstance(it, NoticeEvent))
    assert all(it in notices for it in ("old.txt is not UTF-8", "absent, which", "earlier copy"))
    assert [it.progress.done for it in events if isinstance(it, ProgressEvent)][-1]


def test_a_terminal_shows_a_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
    screen.isatty = lambda: True
    proxy().update_index()
    assert "Indexing documents [#########           ] 46% docs/ferry.md" in screen.getvalue()
    assert screen.getvalue().endswith("\r\x1b[K")


def test_update_context_gets_other_passages_and_the_answer_its_source():
    replies = ["UPDATE CONTEXT", "Fifty thousand [1].\n\nTERMINATE"]
    result, (first, second) = chat(proxy(task="qa"), replies, problem="The ferry?", n_results=1)
    assert ("nine" in str(first), "hive" in str(first)) == (True, False)
    assert (len(second), "nine" in str(second), "hive" in str(second)) == (1, False, True)
    assert result.summary.strip() == "Fifty thousand [1].\n\nSources: [1] docs/bees.txt"


def test_the_chat_ends_when_the_passages_are_used_up():
    result, prompts = chat(proxy(), ["Update context."], RetrieveAssistantAgent, problem="Who?")
    assert (len(prompts), result.stop_reason) == (1, "No passages were left to send.")
    assert "no passage that answers" in result.summary


def test_a_custom_prompt_and_prefix():
    agent = proxy(
        customized_prompt='{input_question} {"as": "json"} {input_context}',
        customized_answer_prefix="the answer is",
        context_max_tokens=1,
        cite_sources=False,
    )
    result, prompts = chat(agent, ["Hm.", "The answer is 9."], problem="Ferry {input_context}?")
    assert prompts[0][0]["content"].startswith(
        'Ferry {input_context}? {"as": "json"} [1] docs/ferry'
    )
    assert (len(prompts), result.summary) == (2, "The answer is 9.")


def test_a_search_string_and_an_assistant_with_a_model_client():
    agent, model = proxy(), ScriptedModel(["Many."])
    result = agent.initiate_chat(
        AssistantAgent("a", model),
        message=agent.message_generator,
        problem="Ferry?",
        search_string="hive",
    )
    assert result.summary == "Many.\n\nSources consulted: docs/bees.txt"


def test_an_index_in_code_is_no_citation():
    passages = [{"id": name} for name in "abc"]
    assert with_sources("`x = [1]`, y[2], [3] [9]", passages).endswith("\nSources: [3] c")


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"doc_path": "x"}, "Did you mean 'docs_path'"),
        ({"chunk_token_size": 0}, "chunk_token_size"),
        ({"vector_db": "qdrant"}, "pass an object"),
        ({"db_config": {"pth": "x"}}, "Did you mean 'path'"),
        ({"docs_path": "absent"}, "does not exist"),
        ({"docs_path": "A text, not a path. " * 20}, "does not exist"),
        ({"docs_path": None}, "Give `docs_path`"),
        ({"custom_text_types": ["py"]}, "no document"),
        ({"embedding_model": "docs"}, "lacks onnx/model.onnx"),
    ],
)
def test_a_bad_configuration_names_its_fault(config, said):
    with pytest.raises((ConfigurationError, DocumentError), match=said):
        proxy(**config).update_index()


@pytest.mark.parametrize(
    "answer", ["You can update context with refresh().", "Run:\n```sh\npip install ferry\n```"]
)
def test_what_only_looks_like_a_request_or_cannot_be_run_is_the_answer(answer):
    result, prompts = chat(proxy(), [answer], problem="Ferry?", n_results=1, search_string=None)
    assert (len(prompts), result.summary) == (1, f"{answer}\n\nSources consulted: docs/ferry.md")


def test_a_later_chat_is_not_given_the_sources_of_an_earlier():
    best(agent := proxy(), "Ferry?")
    result = agent.initiate_chat(AssistantAgent("a", ScriptedModel(["Hello."])), message="Hi.")
    assert result.summary == "Hello."
    agent.reset()
    assert (agent.problem, agent.sources) == ("", [])


def test_agents_that_take_different_files_from_a_folder_keep_their_own():
    first, second = (proxy(custom_text_types=[kind]) for kind in ("md", "txt"))
    found = [best(agent, "Ferry?") for agent in (first, second, first)]
    assert found == ["docs/ferry.md", "docs/bees.txt", "docs/ferry.md"]


def test_empty_files_odd_names_and_documents_of_the_users_own(docs):
    (docs / "empty.md").touch()
    if sys.platform == "linux":
        (docs / "ferry.md").rename(docs / "caf\udce9.md")
    store = (agent := proxy(collection_name="all")).vector_db
    store.create_collection("all")
    store.insert_docs([{"id": 1, "content": "Mine.", "metadata": {"key": 3}}])
    assert best(agent, "Ferry?").isascii()
    assert (agent.update_index(), len(store.get_docs_by_ids())) == (Indexed(3, 0, 0, 0), 3)
