"""JSON, pictures, the Responses API, and the client in AutoGen 0.6's form."""

import asyncio
import gc
import threading
import warnings

import genai_prices
import PIL.Image
import pytest
from pydantic import BaseModel

from sandloop import (
    AssistantMessage,
    CancellationToken,
    ConfigurationError,
    FunctionCall,
    FunctionExecutionResult,
    FunctionExecutionResultMessage,
    Image,
    ModelError,
    OpenAIChatCompletionClient,
    SystemMessage,
    Usage,
    UserMessage,
)
from sandloop.models.prices import Billing, at_list_price
from sandloop_executor.bridge import block_on
from tests.rig import strictness
from tests.rig.model_server import Events, ModelServer, Reply, Response
from tests.sandloop.models.asking import ADD, HELLO, KEY, ask, client_of

DOT = Image(PIL.Image.new("RGB", (1, 1)))
HISTORY = [
    SystemMessage(content="Be brief."),
    UserMessage(content=["Look.", DOT], source="user"),
    AssistantMessage(content=[FunctionCall("c1", "add", "{}")], source="bot"),
    FunctionExecutionResultMessage(content=[FunctionExecutionResult("3", "add", "c1")]),
]


class Place(BaseModel):
    city: str
    floor: int = 0


class Trip(BaseModel):
    stops: list[Place]


class Tally(BaseModel):
    counts: dict[str, int]


def test_json_is_asked_for_by_name_and_taken_out_of_its_wrapping():
    with ModelServer(["Sure!\n```json\n{'ok': True}\n```"]) as server:
        assert ask(client_of(server), json_output=True).content == '{"ok": true}'
    assert server.requests[0]["response_format"] == {"type": "json_object"}
    assert "JSON" in server.requests[0]["messages"][0]["content"]


def test_a_schema_is_strict_where_it_can_be():
    with ModelServer(["{}"]) as server:
        ask(client_of(server), json_output=Trip)
        ask(client_of(server, response_format=Tally))

    trip, tally = (it["response_format"]["json_schema"] for it in server.requests)
    place = trip["schema"]["$defs"]["Place"]
    assert trip["strict"] and place["additionalProperties"] is False
    assert place["required"] == ["city", "floor"]
    assert tally == {"name": "Tally", "schema": Tally.model_json_schema()}


def test_a_server_with_no_json_mode_is_asked_in_words():
    refusal = Response.error(400, "This response_format type is unavailable")
    with ModelServer([refusal, refusal, '{"city": "Oslo"}']) as server:
        result = ask(client_of(server), json_output=Place)

    assert Place.model_validate_json(result.content).city == "Oslo"
    formats = [it.get("response_format", {}).get("type") for it in server.requests]
    assert formats == ["json_schema", "json_object", None]
    assert '"floor"' in server.requests[-1]["messages"][0]["content"]


def test_message_objects_and_pictures():
    with ModelServer([strictness.strict("ok")]) as server:
        ask(client_of(server), HISTORY)
        ask(client_of(server, model_info={"vision": False, "family": "x"}), HISTORY)

    seeing, blind = (it["messages"] for it in server.requests)
    assert [it["role"] for it in seeing] == ["system", "user", "assistant", "tool"]
    assert seeing[1]["content"][1]["image_url"]["url"].startswith("data:image/png;base64,")
    assert blind[1]["content"].startswith("Look.\n[a picture")


def test_a_picture_is_known_by_its_content(tmp_path):
    PIL.Image.new("RGB", (1, 1)).save(photo := tmp_path / "photo.png", "JPEG")
    assert Image.from_file(photo).data_uri.startswith("data:image/jpeg")
    assert Image.from_uri(DOT.data_uri) == Image.from_base64(DOT.to_base64()) == DOT
    for wrong in (__file__, tmp_path / "missing.png"):
        with pytest.raises(ConfigurationError, match=str(wrong)):
            Image.from_file(wrong)


RESPONSE = {
    "status": "completed",
    "model": "m-2027",
    "output": [
        {"type": "reasoning", "summary": []},
        {"type": "message", "content": [{"type": "output_text", "text": "Adding."}]},
        {"type": "function_call", "call_id": "c2", "name": "add", "arguments": "{}"},
    ],
    "usage": {"input_tokens": 5, "output_tokens": 7},
}
STREAM = [
    {"type": "response.created", "response": {}},
    {"type": "response.output_text.delta", "delta": "Adding."},
    {"type": "response.completed", "response": RESPONSE},
]


@pytest.mark.parametrize("answer", [Events(STREAM), Response(200, RESPONSE)])
def test_a_model_that_needs_the_responses_api_is_asked_there(answer):
    refusal = Response.error(400, "Please use /v1/responses instead.", param="reasoning_effort")
    with ModelServer([refusal, answer]) as server:
        client = client_of(server, max_tokens=9, reasoning_effort="low", verbosity="low")
        ask(client, tools=[ADD])
        result = ask(client, HISTORY, tools=[ADD], json_output=Place)

    assert server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert (result.content, result.model, result.usage.tokens) == ("Adding.", "m-2027", 12)
    assert result.tool_calls == [FunctionCall("c2", "add", "{}")]
    sent = server.requests[-1]
    moved = {"max_output_tokens": 9, "reasoning": {"effort": "low"}, "store": False}
    assert sent.keys() - moved == {"model", "input", "tools", "text", "stream"}
    assert sent.items() >= moved.items()
    assert (sent["text"]["verbosity"], sent["text"]["format"]["name"]) == ("low", "Place")
    assert sent["tools"] == [{"type": "function", "strict": False, **ADD.schema["function"]}]
    assert [part["type"] for part in sent["input"][1]["content"]] == ["input_text", "input_image"]
    assert sent["input"][2:] == [
        {"type": "function_call", "call_id": "c1", "name": "add", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c1", "output": "3"},
    ]


def test_a_response_that_is_cut_short_or_fails():
    cut = RESPONSE | {"output": [], "incomplete_details": {"reason": "max_output_tokens"}}
    failed = {"status": "failed", "error": {"message": f"Overloaded {KEY}"}}
    answers = [Events([{"type": "response.incomplete", "response": cut}])]
    answers += [Events([{"type": "response.failed", "response": failed}])]
    with ModelServer(answers) as server:
        client = client_of(server, responses_api=True, api_key=KEY)
        assert ask(client).finish_reason == "length"
        with pytest.raises(ModelError, match=r"Overloaded \*\*\*"):
            ask(client)


@pytest.mark.parametrize(
    "event", [[], {"choices": 3}, {"choices": [{"delta": {"tool_calls": [1]}}]}]
)
def test_a_malformed_stream_is_a_model_error(event):
    with ModelServer([Events([event])]) as server, pytest.raises(ModelError, match="broke off"):
        ask(client_of(server))


def test_a_server_that_will_not_stream_is_asked_for_whole_replies():
    heard = []
    with ModelServer(
        [Response.error(400, "Verify your organization", param="stream"), "a b"]
    ) as server:
        ask(client_of(server), on_text=heard.append)
    assert heard == ["a b"]
    assert server.requests[1].keys() == {"model", "messages"}


def test_create_stream_and_usage():
    async def main(client):
        return [it async for it in client.create_stream(HELLO, extra_create_args={"seed": 4})]

    with ModelServer(["one two"]) as server:
        client = client_of(server, price=(1, 2))
        *pieces, result = asyncio.run(main(client))
        ask(client)

    assert (pieces, result.content) == (["one ", "two"], "one two")
    assert [it.get("seed") for it in server.requests] == [4, None]
    assert client.total_usage() == client.actual_usage() == result.usage + result.usage
    assert client.total_usage().cost == pytest.approx(0.01)


@pytest.mark.parametrize("model", ["gpt-4o", "gemini-2.5-pro", "deepseek-chat"])
@pytest.mark.parametrize("prompt", [7, 300_000])
def test_the_cost_is_the_lists_with_its_tiers_and_hours(model, prompt):
    usage = Usage(prompt_tokens=prompt, completion_tokens=50)
    usage = asyncio.run(at_list_price(usage, Billing(cache_read=5), "http://gateway", model))
    tokens = genai_prices.Usage(input_tokens=prompt, output_tokens=50, cache_read_tokens=5)
    assert usage.cost == pytest.approx(float(genai_prices.calc_price(tokens, model).total_price))


def test_a_token_cancels_from_another_thread():
    token = CancellationToken()

    def cancel(_):
        threading.Thread(target=token.cancel).start()

    with ModelServer([Reply("one", hang=True)]) as server:
        client = client_of(server)
        for _ in ("during the reply", "before the request"):
            with pytest.raises(asyncio.CancelledError):
                ask(client, on_text=cancel, cancellation_token=token)
        assert server.client_left.wait(10)
    assert len(server.requests) == 1


def test_one_client_serves_any_loop_and_needs_no_closing():
    async def at_once(client):
        return await asyncio.gather(*(client.create(HELLO) for _ in range(3)))

    with ModelServer(["ok"]) as server, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ResourceWarning)
        client = client_of(server)
        results = [ask(client), block_on(client.create(HELLO)), *asyncio.run(at_once(client))]
        del client
        gc.collect()
    assert [it.content for it in results] == ["ok"] * 5
    assert not [it for it in caught if server.base_url.split(":")[2][:-3] in str(it.message)]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("temprature", "did you mean `temperature`"),
        ("apikey", "`api_key`"),
        ("zzz", "`extra_body`"),
    ],
)
def test_a_misspelt_option_is_named(option, message):
    with pytest.raises(ConfigurationError, match=f"`{option}` is not.*{message}") as raised:
        OpenAIChatCompletionClient("m", api_key=KEY, **{option: KEY})
    assert KEY not in str(raised.value)


def test_a_servers_own_parameter_is_sent_to_a_server_that_is_named():
    with ModelServer(["ok"]) as server:
        ask(client_of(server, best_of=2))
        with pytest.raises(ConfigurationError, match="did you mean `max_tokens`"):
            client_of(server, max_token=2)
    assert server.requests[0]["best_of"] == 2


def test_one_bad_schema_is_not_taken_for_a_lack_of_schemas():
    refusal = Response.error(400, "Invalid schema for response_format", param="response_format")
    own = {"type": "json_schema", "json_schema": {"name": "own", "schema": {"type": "objet"}}}
    with ModelServer([refusal, refusal, "{}"]) as server:
        client = client_of(server)
        with pytest.raises(ConfigurationError, match="Invalid schema"):
            ask(client, json_output=own)
        ask(client, json_output=Tally)
        ask(client, json_output=Place)
    formats = [it["response_format"]["type"] for it in server.requests[1:]]
    assert formats == ["json_schema", "json_object", "json_schema"]


@pytest.mark.parametrize(
    ("tail", "deployment"),
    [
        ("/", "m"),
        ("/openai/v1/", "m"),
        ("/openai/deployments/d/chat/completions?api-version=1", "d"),
    ],
)
def test_an_azure_url_may_be_as_long_as_the_portal_shows_it(tail, deployment):
    with ModelServer(["ok"]) as server:
        azure = {"base_url": server.base_url + tail, "api_version": "1", "api_key": KEY}
        ask(OpenAIChatCompletionClient("m", **azure))
    assert server.paths == [f"/v1/openai/deployments/{deployment}/chat/completions?api-version=1"]


def test_headers_from_openais_variables_go_only_where_its_key_does(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: ambient\nAuthorization: ambient")
    with ModelServer(["ok"]) as server:
        ask(client_of(server, api_key="own", project="own"))
        ask(client_of(server))
    other, trusted = server.headers
    assert "ambient" not in other.values()
    assert (other["Authorization"], other["OpenAI-Project"]) == ("Bearer own", "own")
    assert trusted["X-Gateway"] == trusted["OpenAI-Organization"] == "ambient"
