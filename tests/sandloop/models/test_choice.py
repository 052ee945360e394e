import asyncio
import json

import pytest

from sandloop.models import LocalModel, choose_model, open_model
from sandloop_executor.errors import ConfigurationError
from tests.rig.model_server import ModelServer

KEY = "sk-very-secret-0123456789"
URL = "http://127.0.0.1:9/v1"
TWO = json.dumps([{"model": "a", "api_key": KEY}, {"model": "b", "base_url": URL}])


def ask(choice):
    async def main():
        async with open_model(choice) as client:
            return await client.create([{"role": "user", "content": "Hello."}])

    return asyncio.run(main())


def test_with_no_model_the_local_one_is_offered_first(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(ConfigurationError) as raised:
        choose_model()
    assert "--model local" in str(raised.value).splitlines()[1]


def test_the_order_of_the_sources(monkeypatch):
    monkeypatch.setenv("OPENAI_MODEL", "variable")
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    assert (choose_model().model, choose_model().endpoint.url) == ("variable", URL)
    assert choose_model("argument").model == "argument"

    monkeypatch.setenv("OAI_CONFIG_LIST", TWO)
    assert choose_model().model == "a"
    assert choose_model("b").model == "b"
    assert choose_model("unlisted", base_url=URL).model == "unlisted"
    assert choose_model(config='{"model": "given"}').model == "given"
    assert choose_model("local") == LocalModel("HuggingFaceTB/SmolLM2-1.7B-Instruct")


def test_a_list_can_tune_a_local_model():
    choice = choose_model(config='[{"model": "local:org/name", "max_tokens": 9}]')
    assert choice == LocalModel("org/name", {"max_tokens": 9})


def test_a_file_saved_on_windows(tmp_path, monkeypatch):
    path = tmp_path / "models.json"
    path.write_text(TWO.replace(", ", ",\n"), encoding="utf-8-sig", newline="\r\n")
    monkeypatch.setenv("OAI_CONFIG_LIST", str(path))
    assert choose_model().endpoint.api_key == choose_model(config=path).endpoint.api_key == KEY


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "m"}, "OpenAI needs an API key"),
        ({"model": "m", "base_url": "localhost:8000"}, "not a valid http"),
        ({"model": "m", "base_url": f"http://me:{KEY}"}, "not a valid http"),
        ({"model": "local:../escape"}, "local:ORG/NAME"),
        ({"model": "local:"}, "local:ORG/NAME"),
        ({"model": "local", "base_url": URL}, "takes no base URL"),
        ({"model": "c", "config": TWO}, "--config has no entry for the model 'c'.*: a, b"),
        ({"config": "missing.json"}, "missing.json that cannot be read"),
        ({"config": KEY}, "cannot be read"),
        ({"config": f"'{TWO}'"}, "cannot be read"),
        ({"config": TWO[:-1]}, "not valid JSON.*line 1"),
        ({"config": TWO[:-1] + ",]"}, "Remove .* comma"),
        ({"config": TWO.replace('"', "'")}, "double quotes"),
        ({"config": "[\n// Mine\n]"}, "line 2.*Remove the comments"),
        ({"config": '[{"model": "a", "model": "b"}]'}, "`model` twice"),
        ({"config": f'{{"config_list": {TWO}}}'}, "give only the list"),
        ({"config": "[]"}, "must be a list of entries"),
        ({"config": json.dumps([KEY])}, "must be a list of entries"),
        ({"config": json.dumps({"api_key": KEY})}, "Entry 1 of --config: `model`"),
    ],
)
def test_bad_input_is_refused_without_quoting_a_key(arguments, message):
    with pytest.raises(ConfigurationError, match=message) as raised:
        choose_model(**arguments)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"baseurl": URL}, "`baseurl` is not a known key"),
        ({"api_type": "bedrock"}, "`api_type`"),
        ({"temperature": "hot"}, "`temperature`"),
        ({"top_p": float("nan")}, "`top_p`"),
        ({"api_version": "2024-10-21"}, "only Azure takes"),
        ({"api_type": "azure"}, "needs `base_url`"),
        ({"api_key": f"“{KEY}”"}, "not ASCII"),
        ({"api_key": f'"{KEY}"'}, "quotation marks"),
        ({"num_ctx": 8192}, "OLLAMA_CONTEXT_LENGTH"),
        ({"extra_body": {"base_url": URL}}, "`extra_body`.*base_url"),
    ],
)
def test_a_bad_key_in_an_entry_is_named(keys, message):
    with pytest.raises(ConfigurationError, match=message) as raised:
        choose_model(config=json.dumps([{"model": "m", "api_key": KEY, **keys}]))
    assert KEY not in str(raised.value)


def test_an_entry_reaches_its_server_with_its_parameters():
    with ModelServer(["ok"], api_key=KEY) as server:
        entry = {"model": "m", "api_base": server.base_url, "api_key": KEY, "request_timeout": 5}
        entry |= {"seed": 1, "extra_body": {"top_k": 2}, "tags": ["x"], "price": [1, 2]}
        choice = choose_model(config=json.dumps([entry | {"default_headers": {"X-Team": "a"}}]))
        assert ask(choice).content == "ok"

    always = {"model", "messages", "stream", "stream_options"}
    assert server.requests[0].keys() - always == {"seed", "top_k"}
    assert server.headers[0]["X-Team"] == "a"
    assert KEY not in repr(choice)


def test_azure():
    with ModelServer(["ok"], api_key=KEY) as server:
        entry = {"model": "mine", "api_type": "azure", "api_version": "2024-10-21", "api_key": KEY}
        ask(choose_model(config=json.dumps([entry | {"base_url": server.base_url}])))

    assert server.paths == ["/v1/openai/deployments/mine/chat/completions?api-version=2024-10-21"]
    assert server.headers[0]["api-key"] == KEY


def test_the_environments_key_goes_only_where_the_user_pointed_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer(["ok"]) as server:
        listed = json.dumps([{"model": "m", "base_url": server.base_url}])
        ask(choose_model(config=listed))
        ask(choose_model("m", base_url=server.base_url))
        monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
        ask(choose_model(config=listed))

    assert [KEY in str(headers) for headers in server.headers] == [False, True, True]


def test_a_dot_env_file_from_windows(tmp_path, monkeypatch):
    (path := tmp_path / ".env").write_bytes(f"# Mine\r\nOPENAI_API_KEY={KEY}\r\n".encode())
    with pytest.raises(ConfigurationError, match=r"looks like a \.env file"):
        choose_model(config=path)
    monkeypatch.setenv("OPENAI_MODEL", "m\r")
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\r")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{URL}\r")
    assert choose_model().model == "m"
    assert (
        choose_model(config=json.dumps([{"model": "m", "base_url": URL}])).endpoint.api_key == KEY
    )


def test_azures_key_goes_to_no_other_server_that_only_a_list_names(monkeypatch):
    def key_for(url):
        entry = {"model": "m", "api_type": "azure", "api_version": "1", "base_url": url}
        return choose_model(config=json.dumps(entry)).endpoint.api_key

    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://gateway.example/")
    assert key_for("https://r.openai.azure.com/") == key_for("https://gateway.example/a") == KEY
    with pytest.raises(ConfigurationError, match="is not sent to"):
        key_for("https://r.openai.azure.com.example")
