"""examples/applications/, with a scripted server for the model."""

import json
import runpy
from pathlib import Path

import pytest

from tests.rig.model_server import ModelServer
from tests.sandloop.chats.test_builder import roles
from tests.sandloop.runs.scripts import fenced

EXAMPLES = Path(__file__).parents[2] / "examples" / "applications"


@pytest.fixture
def example(monkeypatch, tmp_path, capsys, require):
    """Gives what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SANDLOOP_BACKEND", require("native"))

    def example(name, *replies):
        with ModelServer(replies) as server:
            monkeypatch.setenv("OPENAI_MODEL", "m")
            monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
            runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        assert len(server.requests) == len(replies)
        return capsys.readouterr().out

    return example


def test_maths(example):
    code = fenced("print(sum(n % 7 == 0 and n % 5 > 0 for n in range(1, 1001)))")
    assert "Code output: \n114" in example("maths", code, "That many. TERMINATE")


def test_retrieval_with_code(example, embedder):
    def from_the_manual(request):
        assert "postage.quote(grams, zone)" in request["messages"][-1]["content"]
        return fenced("import postage\nprint(postage.quote(450, 'abroad'))")

    assert "Code output: \n230" in example("retrieval_with_code", from_the_manual)


def test_decisions(example):
    steps = ["Unlock the door", "I go to the kitchen.", "Open the drawer", "take the key"]
    shown = example("decisions", *steps, "Unlock the door")
    assert (shown.count("not possible"), shown.endswith("Got out.\n")) == (1, True)


def test_safety_review(example):
    unsafe, safe = (json.dumps({"reason": "I read it.", "is_safe": it}) for it in (False, True))
    scripts = [fenced(f"print('Total cost:', {it})") for it in ("111 * 9", "120 + 150")]
    shown = example("safety_review", scripts[0], unsafe, scripts[1], safe)
    assert ("999" in shown, "not approved" in shown, "Total cost: 270" in shown) == (
        False,
        True,
        True,
    )


def test_dynamic_group(example):
    turns = ["Critic", "Too plain.", "Writer", "Crumb: rise and shine. TERMINATE"]
    shown = example("dynamic_group", roles("Owner", "Writer", "Critic"), *turns)
    assert shown.index("Next speaker: Critic") < shown.index("Next speaker: Writer")


def test_conversational_chess(example):
    shown = example("conversational_chess", "f2f5!", "f2f3, then.", "e7e5", "g2g4", "d8h4. Mate!")
    assert shown.count("no legal move") == 1
    assert ". . . . . . P q" in shown
