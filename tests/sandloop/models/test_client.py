import asyncio
import logging
import subprocess
import sys
import traceback

import pytest

from sandloop.models import (
    CreateResult,
    ModelError,
    OpenAIChatCompletionClient,
    StopReply,
    Usage,
)
from sandloop_executor.errors import ConfigurationError
from tests.rig.model_server import ModelServer, Reply, Response

MESSAGES = [{"role": "user", "content": "Say something."}]
KEY = "sk-very-secret-0123456789"


def ask(base_url, *, on_text=None, wish=None, times=1, **options):
    async def main():
        async with OpenAIChatCompletionClient("m", base_url=base_url, **options) as client:
            for _ in range(times):
                result = await client.create(MESSAGES, on_text=on_text, temperature=wish)
        return result

    return asyncio.run(main())


def test_importing_the_package_loads_no_sdk():
    code = "import sys, sandloop.models; print({'openai', 'huggingface_hub'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_reply_streams_and_its_reasoning_is_kept_apart():
    heard = []
    with ModelServer([Reply("one two", "length", thought="hmm")]) as server:
        result = ask(server.base_url, on_text=heard.append)

    assert heard == ["one ", "two"]
    assert result == CreateResult(
        content="one two",
        finish_reason="length",
        usage=Usage(prompt_tokens=2, completion_tokens=2),
        thought="hmm",
        model="m",
    )


def test_an_empty_reply_is_an_empty_string():
    with ModelServer([""]) as server:
        assert ask(server.base_url).content == ""


def test_only_what_was_configured_is_sent():
    with ModelServer(["ok"]) as server:
        ask(server.base_url, top_k=5)

    streaming = {"stream": True, "stream_options": {"include_usage": True}}
    assert server.requests == [{"model": "m", "messages": MESSAGES, "top_k": 5, **streaming}]
    assert "Authorization" not in server.headers[0]


def test_stop_reply_keeps_the_text_so_far_and_hangs_up():
    def stop_at_two(piece):
        if piece == "two ":
            raise StopReply

    with ModelServer([Reply("one two three", hang=True)]) as server:
        result = ask(server.base_url, on_text=stop_at_two)
        assert server.client_left.wait(1)

    assert (result.content, result.finish_reason) == ("one two ", "stop")
    assert result.usage == Usage(prompt_tokens=9, completion_tokens=2, estimated=True)


def test_cancelling_hangs_up_and_leaves_the_client_usable():
    async def main(server):
        async with OpenAIChatCompletionClient("m", base_url=server.base_url) as client:
            call = asyncio.create_task(client.create(MESSAGES, on_text=lambda _: call.cancel()))
            with pytest.raises(asyncio.CancelledError):
                await call
            assert server.client_left.wait(1)
            return await client.create(MESSAGES)

    with ModelServer([Reply("one", hang=True), "again"]) as server:
        assert asyncio.run(main(server)).content == "again"


def test_a_listeners_own_error_is_not_blamed_on_the_server():
    with ModelServer(["ok"]) as server, pytest.raises(ValueError, match="invalid literal"):
        ask(server.base_url, on_text=int)


@pytest.mark.parametrize(
    "refusal",
    [
        Response.error(400, "Unsupported value.", param="temperature"),
        Response(422, {"detail": [{"loc": ["body", "temperature"]}]}),
    ],
)
def test_a_refused_temperature_is_dropped_and_not_wished_for_again(refusal):
    with ModelServer([refusal, "ok"]) as server:
        assert ask(server.base_url, wish=0.7, times=2).content == "ok"
    assert [request.get("temperature") for request in server.requests] == [0.7, None, None]


def test_a_configured_temperature_is_never_dropped():
    with (
        ModelServer([Response.error(400, "No.", param="temperature")]) as server,
        pytest.raises(ConfigurationError, match="`temperature`"),
    ):
        ask(server.base_url, wish=0.7, temperature=0)
    assert [request["temperature"] for request in server.requests] == [0.7, 0]


def test_usage_is_estimated_for_a_server_that_will_not_report_it():
    with ModelServer([Response.error(400, "Unknown field: stream_options"), "ok"]) as server:
        assert ask(server.base_url).usage.estimated


def test_a_passing_failure_is_retried():
    with ModelServer([Response(503), Response(429), "ok"]) as server:
        assert ask(server.base_url).content == "ok"


@pytest.mark.parametrize(
    ("answer", "kind", "message"),
    [
        (Response.error(401, f"Bad key {KEY}"), ConfigurationError, "refused the API key"),
        (Response.error(404, "model 'm' not found"), ConfigurationError, "no model 'm'"),
        (Response.error(400, "No", code="model_not_found"), ConfigurationError, "no model 'm'"),
        (Response.error(400, "Bad", param="seed"), ConfigurationError, "parameter `seed`"),
        (Response.error(400, f"Odd {KEY}"), ConfigurationError, "refused the request .Odd"),
        (Response(404, "<html>Not found</html>"), ConfigurationError, "ends in /v1"),
        (Response(200, "<html>Welcome</html>"), ConfigurationError, "ends in /v1"),
        (Response(200, {"status": "fine"}), ConfigurationError, "ends in /v1"),
        (Response.error(400, "Long", code="context_length_exceeded"), ModelError, "too long"),
        (Response.error(429, "Slow down"), ModelError, "rate limit"),
        (Response.error(429, "Pay", code="insufficient_quota"), ModelError, "out of credit"),
        (Response(502, f"Bad\ngateway {KEY}"), ModelError, "HTTP 502 .Bad gateway"),
        (Reply("half", error=f"Overloaded {KEY}"), ModelError, "middle of its reply .Overloaded"),
        (Reply("half", finish_reason=None), ModelError, "broke off"),
        (Reply("half", hang=True), ModelError, "did not answer in time"),
    ],
)
def test_each_failure_is_one_line_without_the_key(answer, kind, message):
    with ModelServer([answer]) as server, pytest.raises(kind, match=message) as raised:
        ask(server.base_url, api_key=KEY, seed=1, timeout=1)

    assert "\n" not in str(raised.value)
    assert KEY not in "".join(traceback.format_exception(raised.value))


def test_a_server_that_is_down(closed_port):
    with pytest.raises(ModelError, match=f"127.0.0.1:{closed_port}.*server is running"):
        ask(f"http://127.0.0.1:{closed_port}/v1", max_retries=0)


def test_a_server_that_wants_a_key_is_sent_it(monkeypatch):
    with ModelServer(["ok"], api_key=KEY) as server:
        with pytest.raises(ConfigurationError, match="wants an API key"):
            ask(server.base_url)
        monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\r\n")
        assert ask(server.base_url).content == "ok"


def test_secrets_in_the_url_are_used_but_never_shown(caplog):
    caplog.set_level(logging.DEBUG)
    with ModelServer([Response.error(500, "pass@word, query-secret")]) as server:
        url = server.base_url.replace("//", "//me:pass%40word@") + "?key=query-secret"
        with pytest.raises(ModelError) as raised:
            ask(url, api_key=KEY)

    assert server.paths[0] == "/v1/chat/completions?key=query-secret"
    assert server.headers[0]["Authorization"].startswith("Basic ")
    assert "HTTP Request" in caplog.text
    shown = f"{raised.value} {caplog.text} {OpenAIChatCompletionClient('m', base_url=url)!r}"
    for secret in ("pass@word", "pass%40word", "query-secret", KEY):
        assert secret not in shown


def test_a_key_in_a_header_is_sent_and_never_shown():
    with (
        ModelServer(["ok"], api_key="another") as server,
        pytest.raises(ConfigurationError, match=r"Incorrect API key: \*\*\*"),
    ):
        ask(server.base_url, default_headers={"Authorization": f"Bearer {KEY}"})


def test_a_file_name_that_is_not_unicode_can_be_sent():
    async def main(server):
        async with OpenAIChatCompletionClient("m", base_url=server.base_url) as client:
            await client.create([{"role": "user", "content": "café \udce9.csv"}])

    with ModelServer(["ok"]) as server:
        asyncio.run(main(server))
    assert server.requests[0]["messages"][0]["content"] == "café ?.csv"


def test_a_loopback_server_is_not_reached_through_the_proxy(monkeypatch, closed_port):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("no_proxy", "")
    with ModelServer(["ok"]) as server:
        assert ask(server.base_url).content == "ok"
