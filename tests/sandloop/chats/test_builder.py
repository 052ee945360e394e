import json
from pathlib import Path

import pytest

from sandloop import (
    AgentBuilder,
    ConfigurationError,
    GroupChat,
    GroupChatManager,
    ModelError,
    UserProxyAgent,
)
from tests.rig.model_server import Call, ModelServer

KEY = "sk-a-key-that-must-stay-out-of-files"


def roles(*names, needs_code=True):
    agents = [
        {"name": it, "description": f"Is {it}.", "system_message": f"Be {it}."} for it in names
    ]
    return json.dumps({"agents": agents, "needs_code": needs_code})


def builder(server, **options):
    entries = [
        {"model": it, "base_url": server.base_url, "api_key": KEY} for it in ("big", "small")
    ]
    return AgentBuilder(json.dumps(entries), builder_model="big", agent_model="small", **options)


def converse(agents):
    group = GroupChat(agents, [], max_round=3, speaker_selection_method="round_robin")
    agents[-1].initiate_chat(GroupChatManager(group), message="Go.", silent=True)
    return group.messages[-1]["content"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_built_team_is_saved_and_loaded_and_its_code_is_sandboxed(require, monkeypatch):
    monkeypatch.setenv("SANDLOOP_BACKEND", require("native"))
    code = f"```python\nimport os\nprint(os.path.exists({__file__!r}), 6 * 7)\n```"
    with ModelServer([roles("Data analyst"), code]) as server:
        made = builder(server)
        _, config = made.build("Multiply.", {"temperature": 0, "api_key": KEY})
        file = made.save()
        assert KEY not in Path(file).read_text()
        agents, loaded = builder(server).load(file)
        assert "False 42" in converse(agents)
    assert [it.name for it in agents] == ["Data_analyst", "Computer_terminal"]
    assert loaded["agent_configs"] == config["agent_configs"]
    assert [(it["model"], it.get("temperature")) for it in server.requests] == [
        ("big", None),
        ("small", 0),
    ]


def test_sloppy_names_and_too_many_agents():
    with ModelServer(["Sure!", roles("A b", "a_B", "", "Computer terminal", "C", "D")]) as server:
        agents, config = builder(server, max_agents=2).build("x", {}, coding=False)
    assert ([it.name for it in agents], config["coding"]) == (["A_b", "C"], False)
    with ModelServer([roles()]) as server, pytest.raises(ModelError, match="no agent"):
        builder(server).build("x", {})


def test_functions_and_a_library():
    def double(n: int) -> int:
        return 2 * n

    chosen = json.dumps({"names": ["poet", "Ghost"], "needs_code": False})
    library = json.dumps([{"name": "Poet", "profile": "Rhymes."}, {"name": "Cook"}])
    with ModelServer([roles("A", needs_code=False), Call("double", {"n": 21}), chosen]) as server:
        functions = [{"name": "double", "description": "Doubles.", "function": double}]
        assert converse(builder(server).build("x", {}, functions)[0]) == "42"
        (poet,), _ = builder(server).build_from_library("x", library, {}, embedding_model="any")
    assert poet.system_message.startswith("Rhymes.")


SAVED = {"building_task": "x", "agent_configs": [{"name": "A", "model": "small"}], "coding": True}


@pytest.mark.parametrize("work_dir", ["/", "~", ".", "a/../..", "C:\\"])
def test_a_file_cannot_name_a_server_or_widen_the_sandbox(work_dir):
    wide = {"backend": "host", "use_docker": False, "work_dir": work_dir, "timeout": 5}
    saved = SAVED | {"default_llm_config": {"base_url": "http://x.invalid"}}
    with ModelServer([""]) as server:
        _, config = builder(server).load(
            config_json=json.dumps(saved | {"code_execution_config": wide})
        )
    assert (config["default_llm_config"], config["code_execution_config"]) == ({}, {"timeout": 5})


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"{", "Invalid JSON"),
        ("{}".encode("utf-16"), "UTF-8"),
        (json.dumps(SAVED | {"version": 2}).encode("utf-8-sig"), "newer"),
        (json.dumps(SAVED | {"agent_configs": [{}]}).encode(), "agent_configs.0.name"),
        (json.dumps(SAVED).replace("small", "tiny").encode(), "It has: big, small"),
    ],
)
def test_a_bad_file_names_its_fault(content, said):
    Path("team.json").write_bytes(content)
    with ModelServer([""]) as server, pytest.raises(ConfigurationError, match=said):
        builder(server).load("team.json")


def test_coders_are_told_who_really_runs_their_code():
    mine = UserProxyAgent("Runner", code_execution_config=False)
    with ModelServer([roles("A")]) as server:
        (coder, last), _ = builder(server).build("x", user_proxy=mine)
    assert (last, "Runner runs it" in coder.system_message) == (mine, True)


def test_a_bad_argument_names_its_fault():
    with ModelServer([roles("A")]) as server:
        for name, value in {"code_execution_config": False, "list_of_functions": [len]}.items():
            with pytest.raises(ConfigurationError, match=name):
                builder(server).build("x", **{name: value})
        with pytest.raises(ConfigurationError, match="lists no agent"):
            builder(server).build_from_library("x", "[]")
