"""What providers really send: endings, errors and bills, and what Ollama keeps quiet about."""

import asyncio
import json

import genai_prices
import pytest

from sandloop import ConfigurationError, ModelError, Usage
from sandloop.models import ConfiguredClient, ContentFilterError, PromptTooLongError
from sandloop.models.prices import Billing, at_list_price
from tests.rig.model_server import Events, ModelServer, Reply, Response, completion
from tests.rig.web import Handler, LoopbackServer
from tests.sandloop.models.asking import ADD, ask, client_of

GEMINI = "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."


def response(*texts, **fields):
    output = [{"type": "message", "content": [{"text": it}]} for it in texts]
    return {"status": "completed", "output": output, **fields}


def failed(code):
    return Response(200, response(status="failed", error={"code": code, "message": "No"}))


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Reply("half", "model_length"), "length"),
        (Reply("half", "content_filter: RECITATION"), "content_filter"),
        (Reply("all", "eos"), "stop"),
    ],
)
def test_other_servers_finish_reasons_get_openais_names(answer, reason):
    with ModelServer([answer]) as server:
        assert ask(client_of(server)).finish_reason == reason


@pytest.mark.parametrize("details", [None, {"reason": "reasoning_deadline_exceeded"}])
def test_no_incomplete_response_passes_for_a_whole_one(details):
    cut = response("half", status="incomplete", incomplete_details=details)
    with ModelServer([Response(200, cut)]) as server:
        assert ask(client_of(server, responses_api=True)).finish_reason == "length"


def test_the_messages_of_a_response_do_not_run_together():
    texts, events = ["I will run it.", "```sh\nls\n```"], []
    for text in texts:
        events.append({"type": "response.output_item.added", "item": {"type": "message"}})
        events.append({"type": "response.output_text.delta", "delta": text})
    events.append({"type": "response.completed", "response": response(*texts)})
    with ModelServer([Events(events), Response(200, response(*texts))]) as server:
        client = client_of(server, responses_api=True)
        assert ask(client).content == ask(client).content == "\n\n".join(texts)


@pytest.mark.parametrize(
    ("answer", "kind", "message"),
    [
        (Reply("half", "insufficient_system_resource"), ModelError, "insufficient_system"),
        (Response(200, {"choices": []}), ModelError, "no choices"),
        (Response(400, [{"error": {"message": GEMINI}}]), PromptTooLongError, r"\(The input"),
        (Response.error(429, "Request too large for m"), PromptTooLongError, "too long"),
        (Response.error(400, "Flagged", code="invalid_prompt"), ContentFilterError, "Flagged"),
        (Events([{"error": {"code": "content_filter"}}]), ContentFilterError, "Reword"),
        (Events([{"error": {"code": "insufficient_quota"}}]), ModelError, "out of credit"),
        (Response.error(403, "No", code="model_not_found"), ConfigurationError, "no model 'm'"),
        (Response.error(404, "Vector store not found"), ConfigurationError, "Vector store"),
        (failed("bio_policy"), ContentFilterError, "Reword"),
        (Response(200, response(status="queued")), ModelError, "queued"),
    ],
)
def test_a_failure_has_its_own_kind(answer, kind, message):
    is_response = isinstance(answer, Response) and "output" in answer.body
    with ModelServer([answer]) as server, pytest.raises(kind, match=message):
        ask(client_of(server, responses_api=is_response, max_retries=0))


def test_the_bill_is_for_the_model_that_answered_with_its_cache_and_tier():
    answer = completion(Reply("ok"), {"model": "gpt-5", "messages": []})
    counted = {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}}
    answer |= {"usage": counted, "service_tier": "priority"}
    with ModelServer([Response(200, answer)]) as server:
        cost = ask(client_of(server)).usage.cost
    tokens = genai_prices.Usage(input_tokens=1000, cache_read_tokens=900)
    listed = genai_prices.calc_price(tokens, "gpt-5", price_context={"service_tier": "priority"})
    assert cost == pytest.approx(float(listed.total_price))


def test_a_host_has_its_own_price_for_an_open_model():
    usage, model = Usage(prompt_tokens=1000), "gpt-oss-120b"
    usage = asyncio.run(at_list_price(usage, Billing(), "https://api.cerebras.ai/v1", model))
    tokens = genai_prices.Usage(input_tokens=1000)
    listed = genai_prices.calc_price(tokens, model, provider_id="cerebras")
    assert usage.cost == pytest.approx(float(listed.total_price))


class Ollama(Handler):
    def do_GET(self):
        loaded = {"name": "deepseek-r1:latest", "context_length": 4096}
        self.answer({"models": [{"name": "other:latest", "context_length": 1}, loaded]})

    def do_POST(self):
        self.server.asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.answer(completion(Reply("ok"), {"messages": [], **self.server.asked}))

    def answer(self, body):
        self.reply(200, json.dumps(body).encode(), Content_Type="application/json")


def test_ollama_is_sent_no_prompt_that_it_would_cut_and_no_limit_that_it_would_ignore():
    def words(word, count):
        return [{"role": "user", "content": f"{word} " * count}]

    with LoopbackServer(Ollama) as server:
        entry = {"model": "deepseek-r1", "api_type": "ollama", "client_host": server.url}
        client = ConfiguredClient(entry | {"max_completion_tokens": 7})
        assert ask(client).usage.cost is None
        assert (len(server.requests), server.asked["max_tokens"]) == (1, 7)
        assert ask(client, words("word", 4000)).content == "ok"
        assert ask(client, words("слово", 3000)).content == "ok"
        assert ask(client, words("=" * 80 + "\nstep", 300)).content == "ok"
        with pytest.raises(PromptTooLongError, match="4,096 tokens"):
            ask(client, words("word", 6000))
    assert server.requests[-1].target == "/api/ps"


def test_a_tool_choice_holds_although_ollama_has_none():
    with ModelServer(['{"name": "add", "arguments": {"a": 1, "b": 2}}']) as server:
        result = ask(client_of(server, is_ollama=True), tools=[ADD], tool_choice="required")
    assert [call.name for call in result.tool_calls] == ["add"]
    assert server.requests[0]["response_format"]["type"] == "json_schema"
