"""examples/chats/, run as a user would, with a scripted server for the model."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from tests.rig.model_server import Call, ModelServer
from tests.rig.yahoo import YahooStandIn
from tests.sandloop.chats.cast import contents
from tests.sandloop.cli.test_stock_chart import OUTDATED, PRICES, RIGHT

EXAMPLES = Path(__file__).parents[3] / "examples" / "chats"


@pytest.fixture
def example(monkeypatch, tmp_path):
    """Gives the example's variables, and the prompts that the model was sent."""
    monkeypatch.chdir(tmp_path)

    def example(name, replies, *arguments):
        with ModelServer(replies) as server:
            monkeypatch.setenv("OPENAI_MODEL", "m")
            monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
            monkeypatch.setattr(sys, "argv", [name, *arguments])
            names = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return names, [request["messages"] for request in server.requests]

    return example


def test_stock_chart(example, backend, monkeypatch):
    with YahooStandIn(PRICES) as yahoo:
        for name, value in yahoo.env.items():
            monkeypatch.setenv(name, value)
        flags = ["--docker"] * (backend == "docker")
        names, _ = example("stock_chart", [OUTDATED, RIGHT, "Drawn. TERMINATE"], *flags)
    _, _, failure, _, success, _ = contents(names["result"])
    assert failure.startswith("exitcode: 1") and "KeyError: 'Adj Close'" in failure
    for ticker, rows in PRICES.items():
        assert f"{ticker} {(rows[-1].close / rows[0].close - 1) * 100:+.1f}%" in success
    assert Path("coding/chart.png").read_bytes().startswith(b"\x89PNG")


def test_person(example, typed):
    typed("Where to?", "And then?", "exit")
    names, _ = example("person", ["Lisbon.", "Porto."])
    assert contents(names["result"]) == ["Where to?", "Lisbon.", "And then?", "Porto."]


def test_student_and_teacher(example):
    names, prompts = example("student_and_teacher", ["a + b > c.", "Always?", "Yes.", "A rule."])
    assert names["result"].summary == "A rule."
    assert "what the student learnt" in prompts[-1][-1]["content"]


def test_in_sequence(example):
    _, prompts = example("in_sequence", ["Foldo", "Fold and go", "Buy it."])
    assert prompts[-1][-1]["content"] == "Write its advert.\nContext: \nFoldo\nFold and go"


def test_group_with_graph(example):
    names, _ = example("group_with_graph", ["Something sweet.", "baker", "A tart.", "Flour."])
    assert [it["name"] for it in names["group"].messages] == ["host", "planner", "baker", "shopper"]


def test_writer_and_critic(example):
    names, prompts = example("writer_and_critic", ["Draft.", "Name the moon.", "The moon."])
    assert prompts[1][-1]["content"] == "Criticise this:\n\nDraft."
    assert contents(names["result"])[1:] == ["Draft.", "Name the moon.", "The moon."]


def test_search_tool(example):
    names, prompts = example("search_tool", [Call("search", {"query": "ferry"}), "At 07:40."])
    assert "pier 4" in prompts[1][-1]["content"]
    assert all(re.fullmatch(r"[\w-]{1,64}", it.get("name", "x"), re.ASCII) for it in prompts[1])
    assert names["result"].chat_history[-1]["name"] == "Town Hall's Researcher"


def test_save_and_resume(example):
    example("save_and_resume", ["Noted."], "I like plums.")
    _, prompts = example("save_and_resume", ["Plums."])
    assert [(it["role"], it["content"]) for it in prompts[0][1:]] == [
        ("user", "I like plums."),
        ("assistant", "Noted."),
        ("user", "What did I say last?"),
    ]
