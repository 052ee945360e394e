import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from sandloop import (
    Cache,
    ConfigurationError,
    ModelError,
    OpenAIWrapper,
    config_list_from_json,
    filter_config,
)
from sandloop.models import (
    ConfiguredClient,
    ContentFilterError,
    PromptTooLongError,
    StopReply,
    choose_model,
    open_model,
    usage_summary,
    using_cache,
)
from tests.rig.model_server import Call, ModelServer, Reply, Response
from tests.sandloop.models.asking import ADD, HELLO, KEY, ask, client_of

LIST = [
    {"model": "a", "api_key": KEY, "tags": ["fast", "cheap"]},
    {"model": "b", "api_key": KEY, "api_type": "azure"},
]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SANDLOOP_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


def listing(server, *models, **defaults):
    entries = [{"model": name} for name in models or ["m"]]
    return {"config_list": entries, "base_url": server.base_url, "max_retries": 0, **defaults}


def test_a_list_comes_from_a_variable_a_path_or_text(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    (file := tmp_path / "in" / "LIST").write_text(json.dumps(LIST), encoding="utf-8-sig")
    assert config_list_from_json("LIST", "in") == config_list_from_json(file) == LIST
    assert config_list_from_json(json.dumps(LIST)) == LIST
    for value in (str(file), json.dumps(LIST)):
        monkeypatch.setenv("LIST", value)
        assert config_list_from_json("LIST", filter_dict={"model": ["b"]}) == LIST[1:]


@pytest.mark.parametrize(
    ("wanted", "models"),
    [
        (None, "ab"),
        ({"model": {"a", "b"}, "tags": ["cheap", "other"]}, "a"),
        ({"api_type": ["azure", None]}, "b"),
        ({"tags": "fast"}, "a"),
        ({"model": "ab"}, ""),
    ],
)
def test_filters(wanted, models):
    assert "".join(it["model"] for it in filter_config(LIST, wanted)) == models


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(LIST).encode(), r"LIST has no entry.*'c'.*a \(tags.*, b"),
        (None, "LIST that cannot be read"),
        (json.dumps(LIST)[:-2].encode(), "LIST is not valid JSON"),
        (json.dumps(LIST).encode("utf-16"), "LIST is not UTF-8"),
        (b"[" * 100_000, "LIST must be a list"),
    ],
    ids=range(5),
)
def test_a_list_that_gives_no_model_is_an_error_at_load(tmp_path, content, message):
    if content:
        (tmp_path / "LIST").write_bytes(content)
    with pytest.raises(ConfigurationError, match=message) as raised:
        config_list_from_json("LIST", filter_dict={"model": ["c"], "api_key": [KEY]})
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("llm_config", "message"),
    [
        ({}, "names no model"),
        ({"config_list": []}, "names no model"),
        ({"config_list": "OAI_CONFIG_LIST"}, "list of dicts"),
        ({"configlist": LIST}, "`configlist`.*did you mean `config_list`"),
        ({"config_list": LIST[:1], "temprature": 0}, "`temprature`"),
        ({"config_list": [LIST[0], LIST[0] | {"url": "http://x"}]}, "entry 2.*`url`"),
        (LIST[0] | {"base_url": "http://a", "api_base": "http://b"}, "two names"),
        (LIST[0] | {"cache_seed": False}, "`cache_seed`"),
        (LIST[0] | {"model_info": {"visoin": False}}, "Did you mean 'vision'"),
        ({"model": "m", "api_type": "mistral"}, "MISTRAL_API_KEY"),
    ],
)
def test_a_bad_config_is_refused_at_once(llm_config, message, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("MISTRAL_API_KEY", raising=False)
    with pytest.raises(ConfigurationError, match=message) as raised:
        ConfiguredClient(llm_config)
    assert KEY not in str(raised.value)


def test_an_entry_overrides_the_defaults_and_nothing_else_is_sent():
    with ModelServer(["ok"]) as server:
        entry = {"model": "m", "seed": 2, "top_p": None, "request_timeout": 9, "tags": ["x"]}
        defaults = {"seed": 1, "top_p": 0.5, "top_k": 3, "timeout": 5, "cache_seed": None}
        ask(
            ConfiguredClient(
                listing(server, tools=[ADD.schema], **defaults) | {"config_list": [entry]}
            )
        )
    assert server.requests == [
        {"model": "m", "messages": HELLO, "seed": 2, "top_k": 3, "stream": False}
    ]


def test_ollamas_own_keys_are_understood(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer(["ok"]) as server:
        entry = {"model": "m", "api_type": "ollama", "client_host": server.base_url[:-3]}
        ask(ConfiguredClient(entry | {"num_predict": 7, "native_tool_calls": False}), tools=[ADD])
    assert server.requests[0]["max_tokens"] == 7 and "tools" not in server.requests[0]
    assert "Authorization" not in server.headers[0]


def test_azure_with_a_token_provider():
    with ModelServer(["ok"], api_key="token") as server:
        azure = {
            "api_type": "azure",
            "api_version": "1",
            "azure_ad_token_provider": lambda: "token",
        }
        assert ask(ConfiguredClient(listing(server, **azure))).content == "ok"


def test_each_call_goes_down_the_list(caplog):
    answers = [Response(500), Reply(hang=True), "third", "first"]
    with ModelServer(answers) as server:
        config = listing(server, "a", "b", "c")
        config["config_list"][1]["timeout"] = 0.1
        client = ConfiguredClient(config)
        results = [ask(client), ask(client)]
    assert [(it.model, it.content) for it in results] == [("c", "third"), ("a", "first")]
    assert "a failed, so b is asked instead" in caplog.text


@pytest.mark.parametrize(
    ("answers", "kind", "message"),
    [
        ([Response(401), Response(503)], ModelError, "HTTP 503.*failed too.*API key"),
        ([Response(500), Reply(hang=True)], TimeoutError, "in time"),
        ([Response(413), Response(500)], PromptTooLongError, "too long"),
        ([Response.error(400, "No", code="content_filter"), "ok"], ContentFilterError, "filter"),
    ],
)
def test_which_error_is_raised_when_the_list_fails(answers, kind, message):
    with ModelServer(answers) as server, pytest.raises(kind, match=message):
        ask(
            ConfiguredClient(listing(server, "a", "b", timeout=0.3 if kind is TimeoutError else 60))
        )


def test_a_filter_passes_answers_over_but_not_the_last():
    def is_polite(context, response):
        return "please" in OpenAIWrapper.extract_text_or_completion_object(response)[0]

    heard = []
    with ModelServer(["no", "never", "yes please"]) as server:
        client = ConfiguredClient(listing(server, "a", "b", filter_func=is_polite))
        answers = [ask(client, on_text=heard.append).content for _ in range(2)]
    assert heard == answers == ["never", "yes please"]
    assert client.actual_usage().completion_tokens == 4


def test_a_reply_that_has_begun_to_stream_is_not_continued_by_another_model():
    heard = []
    with ModelServer([Reply(error="Lost"), Reply("one", error="Lost"), "two"]) as server:
        client = ConfiguredClient(listing(server, "a", "b", "c"))
        with pytest.raises(ModelError, match="Lost"):
            ask(client, on_text=heard.append)
    assert (heard, len(server.requests)) == (["one"], 2)


def test_a_task_falls_back_only_to_usable_entries_for_the_same_model():
    async def main(choice):
        async with open_model(choice) as client:
            return await client.create(HELLO)

    with ModelServer([Response(401), "ok"]) as server:
        here = {"base_url": server.base_url}
        first, keyless = {"model": "a"} | here, {"model": "a"}
        config = json.dumps([first, keyless, {"model": "b"} | here, first | {"seed": 4}])
        assert asyncio.run(main(choose_model(config=config))).content == "ok"
    assert [(it["model"], it.get("seed")) for it in server.requests] == [("a", None), ("a", 4)]


def test_with_no_seed_the_same_prompt_is_sent_twice_and_nothing_is_written(tmp_path):
    with ModelServer(["ok"]) as server:
        client = ConfiguredClient(listing(server))
        assert not (ask(client).cached or ask(client).cached)
    assert len(server.requests) == 2 and os.listdir(tmp_path) == []


def test_the_cache_is_keyed_by_the_request_and_not_by_credentials(tmp_path):
    with ModelServer([Call("add")]) as server:

        def asked(messages=HELLO, tools=(ADD.schema,), **keys):
            config = listing(server, **{"cache_seed": 1, "api_key": KEY} | keys)
            return ask(ConfiguredClient(config), messages, tools=tools)

        first, again = asked(), asked(api_key="another", timeout=5)
        others = [asked(HELLO * 2), asked(tools=()), asked(seed=1), asked(cache_seed="../1")]
        others += [asked(base_url=f"{server.base_url}?route={n}") for n in "ab"]
        others += [asked(default_headers={"X-Route": n}) for n in "ab"]
        others.append(asked(logit_bias={1: 1, "2": 1}))
        files = [it for it in tmp_path.rglob("*") if it.is_file()]
        assert all(it.is_relative_to(tmp_path / "home" / "cache") for it in files)
        assert not any(KEY in it.read_text() for it in files)
        for file in files:
            file.write_text('{"content": ')
        others.append(asked())

    assert again == first.model_copy(update={"cached": True})
    assert not any(it.cached for it in others)


def test_only_whole_replies_are_kept():
    def stop(_):
        raise StopReply

    with ModelServer(["", Reply("cut", "length"), "one two"]) as server:
        client = ConfiguredClient(listing(server, cache=Cache.in_memory()))
        results = [ask(client), ask(client), ask(client, on_text=stop), ask(client), ask(client)]
    assert [it.cached for it in results] == [False] * 4 + [True]


def test_a_chats_cache_comes_before_the_seed(tmp_path):
    with ModelServer(["ok"]) as server:
        client = ConfiguredClient(listing(server, cache_seed=1))
        ask(client)
        with Cache.disk(7, "kept") as cache, using_cache(cache), using_cache(None):
            assert [ask(client).cached, ask(client).cached] == [False, True]
    assert len(os.listdir(tmp_path / "kept" / "7")) == 1


def test_a_disk_cache_is_never_seen_half_written(tmp_path):
    def write_and_read(n):
        cache = Cache.disk(1, tmp_path)
        cache.set("key", [n] * 5000)
        return len(cache.get("key"))

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(write_and_read, range(40))) == {5000}


def test_usage_by_model_with_an_unknown_cost_that_is_not_zero():
    with ModelServer(["one two"]) as server:
        priced = ConfiguredClient(listing(server, "a", price=[1000, 2000], cache_seed=1))
        unpriced, listed = (
            ConfiguredClient(listing(server, "b")),
            ConfiguredClient(listing(server, "gpt-4o")),
        )
        assert priced.total_usage_summary is None
        for client in (priced, priced, unpriced, listed):
            ask(client)

    once = {"cost": 5, "prompt_tokens": 1, "completion_tokens": 2, "total_tokens": 3}
    assert usage_summary([priced, priced, None]) == {
        "usage_including_cached_inference": {"total_cost": 10, "a": {k: 2 * once[k] for k in once}},
        "usage_excluding_cached_inference": {"total_cost": 5, "a": once},
    }
    both = usage_summary([priced, unpriced])["usage_excluding_cached_inference"]
    assert both == {"total_cost": None, "a": once, "b": once | {"cost": None}}
    assert 0 < listed.total_usage().cost < 0.001
    assert usage_summary([])["usage_including_cached_inference"] == {"total_cost": 0}


class Echo:
    def __init__(self, config, suffix):
        self.text = config["device"] + suffix

    def create(self, params):
        function = SimpleNamespace(name="add", arguments="{}")
        calls = [SimpleNamespace(id="1", function=function)] if "tools" in params else None
        message = SimpleNamespace(
            content=params["messages"][0]["content"] + self.text, tool_calls=calls
        )
        return SimpleNamespace(message=message)

    def message_retrieval(self, response):
        return [response.message if response.message.tool_calls else response.message.content]

    def cost(self, response):
        return 0.5

    @staticmethod
    def get_usage(response):
        return {"prompt_tokens": 3, "cost": response.cost}


def test_a_custom_client():
    client = ConfiguredClient({"model": "mine", "model_client_cls": "Echo", "device": "cpu"})
    with pytest.raises(ConfigurationError, match=r"register_model_client\(Echo\)"):
        ask(client)
    with pytest.raises(ConfigurationError, match="No entry names dict"):
        client.register_model_client(dict)
    client.register_model_client(Echo, suffix="!")

    assert ask(client).content == "Hello.cpu!"
    assert ask(client, tools=[ADD.schema]).tool_calls[0].name == "add"
    assert client.total_usage_summary["mine"]["cost"] == 1
    assert client.total_usage().prompt_tokens == 6


def test_custom_clients_that_differ_share_no_replies():
    cached = []
    for url, suffix in [("http://a", "!"), ("http://b", "!"), ("http://a", "?"), ("http://a", "!")]:
        entry = {"model_client_cls": "Echo", "device": "", "base_url": url, "cache_seed": 1}
        client = ConfiguredClient(entry)
        client.register_model_client(Echo, suffix=suffix)
        cached.append(ask(client).cached)
    assert cached == [False, False, False, True]


def test_local_entries_share_one_server_that_starts_when_it_is_not_running(monkeypatch):
    starts = []

    @asynccontextmanager
    async def serve(choice, on_progress):
        starts.append(choice.model)
        yield client_of(server, temperature=0.2)

    monkeypatch.setattr("sandloop.models.local.open_local_model", serve)
    with ModelServer(["ok"]) as server:
        clients = [ConfiguredClient({"model": "local:a/b", "seed": seed}) for seed in (1, 2)]
        assert not starts
        for client in clients:
            ask(client)
    assert starts == ["a/b"]
    assert [(it["seed"], it["temperature"]) for it in server.requests] == [(1, 0.2), (2, 0.2)]
    with ModelServer(["again"]) as server:
        assert [ask(client).content for client in clients] == ["again"] * 2
    assert starts == ["a/b"] * 2


def test_the_wrapper(capsys):
    with ModelServer(["four", Call("add")]) as server:
        wrapper = OpenAIWrapper(**listing(server, price=[0, 1000]))
        plain = wrapper.create(messages=HELLO, max_tokens=5, cache_seed=None, tools=None)
        called = wrapper.create(messages=HELLO, tools=[ADD.schema])
        with pytest.raises(ConfigurationError, match="`max_token`"):
            wrapper.create(messages=HELLO, max_token=5)

    assert (plain.choices[0].message.content, plain.cost, plain.usage.total_tokens) == (
        "four",
        1,
        2,
    )
    assert wrapper.extract_text_or_completion_object(called)[0].tool_calls[0].function.name == "add"
    assert server.requests[0]["max_tokens"] == 5
    wrapper.print_usage_summary("actual")
    assert "m: 2 + 2 tokens, $2.00000" in capsys.readouterr().out
