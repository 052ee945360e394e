import json
import re
import runpy
import sys
from pathlib import Path

import pytest

from tests.rig.model_server import Call, ModelServer
from tests.rig.yahoo import YahooStandIn
from tests.sandloop.cli.test_stock_chart import OUTDATED, PRICES, RIGHT
from tests.sandloop.runs.scripts import fenced
from tests.sandloop.teams.members import ledger

EXAMPLES = Path(__file__).parents[3] / "examples" / "teams"


@pytest.fixture
def example(monkeypatch, capsys):
    """Runs one against a model's replies, and gives what it printed and what the model was sent."""

    def example(name, replies, *arguments):
        with ModelServer(replies) as server:
            monkeypatch.setenv("OPENAI_MODEL", "m")
            monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
            monkeypatch.setattr(sys, "argv", [name, *arguments])
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        assert len(server.requests) == len(replies)
        return capsys.readouterr().out, [
            json.dumps(request["messages"]) for request in server.requests
        ]

    return example


def test_a_coder_an_executor_and_a_reviewer_make_the_stock_chart(example, require, monkeypatch):
    monkeypatch.setenv("SANDLOOP_BACKEND", require("docker"))
    with YahooStandIn(PRICES) as yahoo:
        for name, value in yahoo.env.items():
            monkeypatch.setenv(name, value)
        shown, sent = example("stock_chart.py", [OUTDATED, "Use Close.", RIGHT, "APPROVE"])
    assert "The checks passed: chart.png, Text 'APPROVE' mentioned" in shown
    assert all(words in sent[2] for words in ("KeyError: 'Adj Close'", "reviewer: Use Close."))
    assert f"META {(PRICES['META'][-1].close / PRICES['META'][0].close - 1) * 100:+.1f}%" in shown
    assert Path("chart/chart.png").read_bytes().startswith(b"\x89PNG")


def test_selector(example):
    replies = ["The **clerk**.", Call("in_stock", {"item": "nuts"}), "We have only 35."]
    shown, sent = example("selector.py", replies)
    assert ("clerk: 35" in sent[-1], "'writer' answered" in shown) == (True, True)


def test_swarm(example):
    example("swarm.py", [Call("transfer_to_billing", {}), Call("transfer_to_user", {})])
    shown, sent = example("swarm.py", [Call("refund", {"order": "A-17"}), "Done."], "It is A-17.")
    assert ("Order A-17 is refunded." in shown, "my money back" in sent[0]) == (True, True)


def test_magentic_one(example, require, monkeypatch):
    monkeypatch.setenv("SANDLOOP_BACKEND", require("native"))
    code = fenced("print(sum(n * n for n in range(101)))")
    steps = [ledger("coder"), code, "Let me think.", ledger("sandbox"), ledger(done=True)]
    shown, sent = example("magentic_one.py", ["Nothing is given.", "1. Code.", *steps, "There."])
    assert ("338350" in sent[-1], "Stop reason: So it is" in shown) == (True, True)


def test_feedback(example, monkeypatch):
    answers = iter(["Mention speed.", "APPROVE"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(answers))
    shown, sent = example("feedback.py", ["Ride on and on.", "Ride on.", "Ride so fast.", "Zoom."])
    assert ("you: Mention speed." in sent[2], "Zoom." in shown) == (True, True)


def test_generalists_answer_from_a_page_a_file_and_a_computation(
    example, require, chromium, monkeypatch
):
    """The scripted model knows no number: each comes from what it was last shown."""
    monkeypatch.setenv("SANDLOOP_BACKEND", require("native"))

    def seen(pattern, request):
        return re.findall(pattern, json.dumps(request["messages"]))[-1]

    def script(request):
        return fenced(f"print({seen(r'[0-9]+(?= sacks)', request)} * {seen(price, request)})")

    price = r"[0-9.]+(?= a sack)"
    replies = [
        *("Nothing is known.", "1. Look. 2. Multiply."),
        ledger("WebSurfer"),
        lambda request: Call("visit_url", {"url": seen(r"http://[0-9.:]+/", request)}),
        lambda request: f"{seen(price, request)} a sack",
        ledger("FileSurfer"),
        Call("open_path", {"path": "order.txt"}),
        lambda request: seen(r"[0-9]+ sacks", request),
        *(ledger("Coder"), script, ledger("ComputerTerminal"), ledger(done=True)),
        lambda request: f"It costs {float(seen(r'[0-9]{4}[.][0-9]+', request)):.2f}.",
    ]
    shown, _ = example("generalists.py", replies)
    assert "It costs 4927.40." in shown
