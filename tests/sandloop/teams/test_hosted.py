"""`OpenAIAssistantAgent` with the real SDK, against OpenAI's routes on loopback."""

import asyncio
import json

import openai
import pytest

from sandloop import (
    CodeOutputEvent,
    ConfigurationError,
    ModelError,
    NoticeEvent,
    OpenAIAssistantAgent,
)
from tests.rig.web import Handler, LoopbackServer

KEY = "sk-a-key-that-no-error-may-quote"
CITED = {"type": "container_file_citation", "container_id": "cntr_1", "file_id": "cfile_1"}


class Api(Handler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, answer = 200, {"id": self.path.split("/")[-1] + "_1", "status": "completed"}
        if self.path == "/responses":
            self.server.asked.append(json.loads(body))
            status, answer = self.server.answers.pop(0)
            answer = {"id": f"resp_{len(self.server.asked)}"} | answer
        self.reply(status, json.dumps(answer).encode(), Content_Type="application/json")

    def do_GET(self):
        is_file = self.path == "/containers/cntr_1/files/cfile_1/content"
        body = b"a chart" if is_file else b'{"id": "files_1", "status": "completed"}'
        self.reply(404 if "gone" in self.path else 200, body, Content_Type="application/json")

    do_DELETE = do_GET


def output(*items, **fields):
    usage = {"input_tokens": 10, "output_tokens": 2}
    return 200, {"status": "completed", "output": items, "usage": usage, **fields}


def words(text, *annotations):
    part = {"type": "output_text", "text": text, "annotations": annotations}
    return {"type": "message", "role": "assistant", "content": [part]}


def double(n: int) -> int:
    """Doubles."""
    return 2 * n


DOUBLING = {"type": "function_call", "call_id": "c1", "name": "double", "arguments": '{"n": 21}'}


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with LoopbackServer(Api) as server:
        server.asked, server.answers = [], []
        yield server


def agent(api, *tools, **options):
    client = openai.AsyncOpenAI(base_url=api.url, api_key=KEY, max_retries=0)
    return OpenAIAssistantAgent("helper", "Helps.", client, "gpt-4o", "Be brief.", tools, **options)


def test_a_function_the_code_interpreter_and_their_files(api, tmp_path):
    (data := tmp_path / "chart.png").write_text("Mine.")
    ran = {
        "type": "code_interpreter_call",
        "code": "1",
        "outputs": [{"type": "logs", "logs": "ok"}],
    }
    api.answers += [
        output(DOUBLING),
        output(ran, words("See.", CITED | {"filename": "../chart.png"})),
    ]
    helper = agent(
        api, double, "code_interpreter", "file_search", output_dir=tmp_path, temperature=0
    )

    async def run():
        await helper.on_upload_for_code_interpreter(data)
        await helper.on_upload_for_file_search([data])
        events = [it async for it in helper.run_stream(task="Chart it.")]
        await helper.delete_uploaded_files()
        await helper.delete_vector_store()
        return events

    *events, result = asyncio.run(run())
    first, second = api.asked
    function, interpreter, search = first["tools"]
    assert (function["name"], function["parameters"]["required"]) == ("double", ["n"])
    assert interpreter["container"] == {"type": "auto", "file_ids": ["files_1"]}
    assert search == {"type": "file_search", "vector_store_ids": ["vector_stores_1"]}
    assert first["input"] == [{"role": "user", "content": "Chart it."}]
    assert second["input"] == [{"type": "function_call_output", "call_id": "c1", "output": "42"}]
    assert (second["previous_response_id"], second["instructions"]) == ("resp_1", "Be brief.")
    assert [it.content for it in events if isinstance(it, CodeOutputEvent)] == ["ok"]
    assert (result.messages[-1].content, result.messages[-1].models_usage.cost > 0) == (
        "See.",
        True,
    )
    assert helper.files == [tmp_path / "chart-2.png"]
    assert (helper.files[0].read_text(), data.read_text()) == ("a chart", "Mine.")
    assert [it.method for it in api.requests].count("DELETE") == 3


@pytest.mark.parametrize(
    "lost", ["Container is expired.", "Previous response with id 'r' not found."]
)
def test_a_saved_conversation_goes_on_after_the_server_has_forgotten_it(api, lost):
    api.answers += [
        output(words("One.")),
        (400, {"error": {"message": lost}}),
        output(words("Two.")),
    ]

    async def run():
        await (first := agent(api)).run(task="Count.")
        await (second := agent(api)).load_state(json.loads(json.dumps(await first.save_state())))
        return [it async for it in second.run_stream(task="Again.")]

    assert any(isinstance(it, NoticeEvent) for it in asyncio.run(run()))
    assert [it.get("previous_response_id") for it in api.asked] == [None, "resp_1", None]
    assert [it["content"] for it in api.asked[2]["input"]] == ["Count.", "One.", "Again."]


def test_calls_are_limited_and_a_failed_turn_leaves_none_open(api):
    failure = output(status="failed", error={"message": f"Overloaded {KEY}"})
    api.answers += [output(DOUBLING), failure, output(DOUBLING), output(words("42."))]
    helper = agent(api, double, max_tool_iterations=1)

    async def run():
        with pytest.raises(ModelError, match=r"Overloaded \*\*\*"):
            await helper.run(task="Double.")
        await helper.run(task="Double.")

    asyncio.run(run())
    assert [it.get("previous_response_id") for it in api.asked] == [None, "resp_1", None, "resp_3"]
    assert api.asked[-1]["tool_choice"] == "none"


def test_no_words_or_files_are_lost_on_the_way_or_on_another_event_loop(api, tmp_path):
    early = words("First this.", CITED | {"filename": "a.png"})
    late = words("Done.", CITED | {"filename": "b.png", "file_id": "cfile_gone"})
    api.answers += [output(words("Hello.")), output(early, DOUBLING), output(late)]
    helper = agent(api, double, output_dir=tmp_path)

    async def run():
        return [it async for it in helper.run_stream(task="Go.")]

    asyncio.run(run())
    *events, result = asyncio.run(run())
    assert (result.messages[1].thought, result.messages[-1].content) == ("First this.", "Done.")
    assert helper.files == [tmp_path / "a.png"]
    assert [it.content[:5] for it in events if isinstance(it, NoticeEvent)] == ["b.png"]


def test_errors_name_the_cause_and_no_key(api):
    api.answers.append((401, {"error": {"message": f"Incorrect API key: {KEY}"}}))
    with pytest.raises(ConfigurationError, match="refused the API key") as raised:
        asyncio.run(agent(api).run(task="Hello."))
    assert KEY not in str(raised.value)
    with pytest.raises(ConfigurationError, match="retired"):
        agent(api, thread_id="thread_1")
    with pytest.raises(ConfigurationError, match="`background`"):
        agent(api, background=True)
    with pytest.raises(ConfigurationError, match="absent"):
        asyncio.run(agent(api).on_upload_for_code_interpreter([__file__, "absent"]))
    assert len(api.requests) == 1


def test_an_upload_joins_a_tool_that_is_given_in_the_apis_form(api):
    api.answers.append(output(words("Yes.")))
    container = {"type": "auto", "memory_limit": "4g"}
    helper = agent(api, {"type": "code_interpreter", "container": container})
    asyncio.run(helper.on_upload_for_code_interpreter(__file__))
    asyncio.run(helper.run(task="Read it."))
    assert [it["container"] for it in api.asked[0]["tools"]] == [
        container | {"file_ids": ["files_1"]}
    ]
