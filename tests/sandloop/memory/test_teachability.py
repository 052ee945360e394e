import asyncio
import json
import subprocess
import sys

import pytest

from sandloop import AssistantAgent, ConversableAgent, ScriptedModel, Teachability
from tests.rig.model_server import ModelServer

FACT, QUESTION = "My dog is called Biscuit.", "What is my pet's name?"
KINDS = {
    FACT: ("the user's dog", "fact"),
    "My dog is now called Waffle.": ("the user's dog", "fact"),
    "Round every sum of money to whole pounds.": ("working out costs", "advice"),
    "How much are 3 pies at 2.49?": ("working out costs", "request"),
}


def answer(request):
    """Reads a message as `KINDS` says, and answers anything else with the prompt itself."""
    last = request["messages"][-1]["content"]
    if "response_format" not in request:
        return last
    topic, kind = KINDS.get(last.removeprefix("Message: "), ("", "request"))
    return json.dumps({"topic": topic, "kind": kind})


@pytest.fixture
def server(embedder):
    with ModelServer([answer]) as server:
        yield server


def teachable(server, folder, **options):
    agent = ConversableAgent("pupil", llm_config={"model": "m", "base_url": server.base_url})
    (memory := Teachability(path_to_db_dir=folder, **options)).add_to_agent(agent)
    return agent, memory


def say(agent, text, **fields):
    return agent.generate_reply([{"role": "user", "content": text, **fields}])


def test_what_one_process_is_taught_the_next_recalls(server, tmp_path):
    program = (
        "import sys; from sandloop import ConversableAgent, Teachability\n"
        "agent = ConversableAgent('pupil', llm_config={'model': 'm', 'base_url': sys.argv[1]})\n"
        "Teachability(path_to_db_dir=sys.argv[2]).add_to_agent(agent)\n"
        "for text in sys.argv[3:]: agent.generate_reply([{'content': text}])"
    )
    advice = "Round every sum of money to whole pounds."
    subprocess.run(
        [sys.executable, "-c", program, server.base_url, tmp_path, FACT, advice], check=True
    )
    agent, _ = teachable(server, tmp_path)
    assert (FACT in (told := say(agent, QUESTION)), advice in told) == (True, False)
    assert advice in say(agent, "How much are 3 pies at 2.49?")
    assert say(agent, "Explain photosynthesis.") == "Explain photosynthesis."


def test_a_correction_comes_last_and_the_history_stays_as_it_was(server, tmp_path):
    agent, memory = teachable(server, tmp_path)
    user = ConversableAgent("user", human_input_mode="NEVER")
    for text in (FACT, "My dog is now called Waffle.", QUESTION):
        result = user.initiate_chat(agent, message=text, max_turns=1, silent=True)
    assert result.summary.index("Biscuit") < result.summary.index("Waffle")
    assert agent.chat_messages[user][0]["content"] == QUESTION
    memory.forget(next(iter(memory.memos())))
    assert "Biscuit" not in say(agent, QUESTION)


def test_output_teaches_nothing(server, tmp_path):
    agent, memory = teachable(server, tmp_path)
    say(agent, FACT, role="tool", tool_call_id="1")
    say(agent, f"exitcode: 0 (execution succeeded)\nCode output: {FACT}")
    assert not memory.memos()
    assert not any("response_format" in request for request in server.requests)


def test_a_reset_removes_only_its_own_file(server, tmp_path):
    (tmp_path / "thesis.txt").write_text("Mine.")
    say(teachable(server, tmp_path)[0], FACT)
    assert not teachable(server, tmp_path, reset_db=True)[1].memos()
    assert (tmp_path / "thesis.txt").read_text() == "Mine."
    assert not any(b"Biscuit" in file.read_bytes() for file in tmp_path.iterdir())


def test_an_agent_with_a_model_client_learns_in_a_run(tmp_path, embedder):
    reading = json.dumps({"topic": "dog", "kind": "fact"})
    for task, replies in ((FACT, [reading]), (QUESTION, ["Pardon?"] * 3)):
        agent = AssistantAgent("pupil", model := ScriptedModel([*replies, "Yes."]))
        Teachability(path_to_db_dir=tmp_path).add_to_agent(agent)
        assert asyncio.run(agent.run(task=task)).messages[-1].content == "Yes."
    assert model.requests[-1][-1]["content"].endswith(f"- {FACT}\n\n{QUESTION}")


def test_it_needs_a_model(tmp_path):
    with pytest.raises(AssertionError, match="needs a model"):
        Teachability(path_to_db_dir=tmp_path).add_to_agent(ConversableAgent("mute"))


def test_a_memo_keeps_its_lines_and_stays_while_code_runs(server, tmp_path, monkeypatch):
    monkeypatch.setitem(
        KINDS, advice := "Round costs so:\nif x:\n    round(x)", ("costs", "advice")
    )
    agent, _ = teachable(server, tmp_path)
    say(agent, advice)
    say(agent, question := "How much are 3 pies at 2.49?")
    before = len(server.requests)
    agent.generate_reply(
        [
            {"role": "user", "content": question},
            {"role": "assistant", "content": "```python\nprint(3 * 2.49)\n```"},
            {"role": "user", "content": "exitcode: 0 (execution succeeded)\nCode output: 7.47"},
        ]
    )
    (request,) = server.requests[before:]
    assert request["messages"][1]["content"].endswith(f"  if x:\n      round(x)\n\n{question}")
