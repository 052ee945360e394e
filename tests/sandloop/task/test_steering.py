"""Limits, follow-ups, and the questions that a run puts to its user."""

import asyncio
import json
import threading

import pytest

from sandloop import ConfigurationError, ScriptedModel, ci, resume, solve
from sandloop.agents.declining import DECLINES
from sandloop.events import ExecutionReport
from sandloop.store import RunStore
from sandloop.task.options import Setup
from sandloop.task.record import History
from tests.rig.model_server import ModelServer, Reply, Response


def py(code):
    return f"```python\n{code}\n```"


def failing():
    return ScriptedModel(py(f"raise ValueError({n})") for n in range(99))


@pytest.fixture(autouse=True)
def _native(require, monkeypatch):
    monkeypatch.setenv("SANDLOOP_BACKEND", require("native"))


def test_the_token_limit_stops_the_run():
    result = solve("x", model=failing(), max_tokens=1)
    assert (result.status, result.turns) == ("failed", 1)
    assert "--max-tokens" in result.reason


def test_cost_is_counted_at_the_configured_price_and_limited():
    with ModelServer([py("1/0")]) as server:
        config = json.dumps({"model": "m", "base_url": server.base_url, "price": [1, 2]})
        result = solve("x", config=config, max_cost=0.001)
    assert (
        result.usage.cost
        == (result.usage.prompt_tokens + 2 * result.usage.completion_tokens) / 1000
    )
    assert (result.turns, "--max-cost" in result.reason) == (1, True)


def test_a_listed_model_has_a_price():
    with ModelServer(["Done."]) as server:
        assert solve("x", model="gpt-4o", base_url=server.base_url).usage.cost > 0


def test_an_unknown_price_is_not_zero_and_the_user_hears_that_the_limit_cannot_hold(caplog):
    with ModelServer([py("print(1)"), "Done."]) as server:
        result = solve("x", model="m", base_url=server.base_url, max_cost=1)
    assert (result.status, result.usage.cost) == ("finished", None)
    assert result.usage.tokens > 0
    assert caplog.text.count("--max-cost cannot hold") == 1


@pytest.mark.parametrize("reply", [Reply("Hm", hang=True), py("import time; time.sleep(600)")])
def test_the_deadline_cuts_a_model_or_a_block_that_hangs(reply):
    with ModelServer([reply]) as server:
        result = solve("x", model="m", base_url=server.base_url, deadline=2, timeout=900)
    assert (result.status, result.reason) == ("failed", "Reached the limit of 2 s (--deadline).")


@pytest.mark.parametrize("finish_reason", ["stop", "content_filter"])
def test_empty_replies_are_asked_for_again_but_not_for_ever(finish_reason):
    with ModelServer([Reply("", finish_reason=finish_reason)]) as server:
        result = solve("x", model="m", base_url=server.base_url)
    assert (result.status, result.turns) == ("failed", 3)
    assert ("content filter" if finish_reason == "content_filter" else "empty") in result.reason


def test_code_in_the_reasoning_does_not_run():
    with ModelServer([f"<think>{py('open(chr(97), chr(119))')}</think>Nothing to do."]) as server:
        result = solve("x", model="m", base_url=server.base_url)
    assert (result.status, result.files) == ("finished", [])


def test_the_stop_word_in_the_task_or_the_output_ends_nothing():
    model = ScriptedModel([py("print('TERMINATE')"), py("print(2)"), "Two."])
    assert solve("Say TERMINATE", model=model).answer == "Two."


def test_a_follow_up_has_the_history_and_the_files_but_not_the_failures():
    write, read = py("open('n.txt', 'w').write('42')"), py("print(open('n.txt').read())")
    model = ScriptedModel([py("1/0"), write, read, "It is 42."])
    first = solve("Save it.", model=model, expect=["n.txt"])
    second = first.ask("What was it?")
    assert (second.id, second.work_dir) == (first.id, first.work_dir)
    assert (second.status, second.answer, second.turns) == ("finished", "It is 42.", 2)
    prompt = str(model.requests[-1])
    assert all(said in prompt for said in ("Save it.", "n.txt", "What was it?", "output:\\n42"))
    assert "1/0" not in prompt


def test_a_follow_up_must_write_what_it_expects_itself():
    model = ScriptedModel([py("open('a', 'w').write('1')"), py("print(1)")])
    again = solve("x", model=model, expect=["a"]).ask("Change it.", expect=["a"], max_turns=1)
    assert again.status == "failed"


def test_approval_comes_before_each_block_on_the_callers_thread():
    asked, answers = [], iter(["call it c", "y", "n"])

    def answer(prompt):
        asked.append((prompt, threading.current_thread()))
        return next(answers)

    blocks = [py(f"open('{name}', 'w')") for name in "acd"]
    model = ScriptedModel([blocks[0], "\n".join(blocks[1:])])
    result = solve("x", model=model, approve=True, input_func=answer)
    assert (result.status, result.files) == ("failed", ["c"])
    assert result.reason == "The user declined to run the code."
    assert "call it c" in model.requests[1][-1]["content"]
    assert asked[0][0].startswith("open('a', 'w')\n")
    assert {thread for _, thread in asked} == {threading.current_thread()}


@pytest.mark.parametrize(("answer", "status"), [("y", "finished"), ("", "failed")])
def test_a_refused_host_becomes_a_question(answer, status):
    asked = []

    async def user(prompt):
        asked.append(prompt)
        return await asyncio.sleep(0, answer)

    with ModelServer([Response(200, "pong")]) as site:
        # The proxy is named because loopback otherwise means the sandbox itself.
        fetch = (
            "import os, urllib.request as u\nos.environ['no_proxy'] = ''\n"
            f"print(u.urlopen('{site.base_url}/chat/completions', b'{{}}').read())"
        )
        result = solve("x", model=ScriptedModel([py(fetch), "Done."]), input_func=user)
    assert (result.status, len(site.requests)) == (status, answer == "y")
    assert len(asked) == 1
    assert site.base_url.split("/")[2] in asked[0]


def test_a_missing_package_becomes_a_question_that_is_asked_once():
    asked = []
    model = ScriptedModel([py("import cv2")] * 2)
    result = solve("x", model=model, input_func=lambda it: asked.append(it) or "n", max_turns=2)
    assert result.status == "failed"
    assert len(asked) == 1
    assert "opencv-python-headless" in asked[0]


@pytest.mark.parametrize(
    "invention", ["prices = [101.5, 99.0, 104.2]", "import random; prices = random.random()"]
)
def test_data_made_up_after_a_failed_download_is_no_success(invention):
    download = py("import urllib.request\nraise OSError('Too Many Requests')")
    made_up = py(f"{invention}\nprint(prices, file=open('out.txt', 'w'))")
    model = ScriptedModel([download, made_up, py("print(1)")])
    result = solve("x", model=model, expect=["out.txt"], allow=["example.com"], max_turns=3)
    assert result.status == "failed"
    assert "made-up data" in result.reason


def test_rows_typed_in_from_the_preview_are_sent_back(tmp_path):
    (tmp_path / "n.csv").write_text("n\n1\n2\n3\n4\n")
    sums = ["[1, 2, 3]", "map(int, open('n.csv').readlines()[1:])"]
    model = ScriptedModel(py(f"print(sum({it}), file=open('sum', 'w'))") for it in sums)
    result = solve("x", model=model, files=[tmp_path / "n.csv"], expect=["sum"])
    assert (result.status, (result.work_dir / "sum").read_text()) == ("verified", "10\n")


def test_a_fallback_to_typed_in_data_is_no_success():
    code = (
        "import urllib.request\ntry:\n    1/0\nexcept Exception:\n    p = [1.5, 2.5, 3.5]\nprint(p)"
    )
    assert "made-up data" in solve("x", model=ScriptedModel([py(code)]), max_turns=1).reason


def test_randomness_with_no_failed_download_is_honest():
    code = "import random\nopen('a.svg', 'w').write(f'<a>http://w3.org {random.random()}</a>')"
    assert solve("Draw.", model=ScriptedModel([py(code)]), expect=["a.svg"]).status == "verified"


def test_a_swallowed_refusal_is_no_success(tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    code = "import urllib.request as u\ntry: u.urlopen('http://a.invalid')\nexcept OSError: pass"
    model = ScriptedModel([py(code), "It rose 12%."])
    result = solve("x", model=model, files=[tmp_path / "a.csv"], max_turns=2)
    assert (result.status, "--allow a.invalid" in result.reason) == ("failed", True)


def test_an_assignment_that_pandas_ignores_is_sent_back():
    code = "import pandas as pd\nt = pd.DataFrame({'a': [None, 1]})\nt['a'].fillna(0, inplace=True)"
    assert "no effect" in solve("x", model=ScriptedModel([py(code)]), max_turns=1).reason


def test_a_table_with_no_rows_is_queried_once():
    model = ScriptedModel([py("open('a.csv', 'w').write('Date,Close\\n')")] * 2)
    assert solve("x", model=model, expect=["a.csv"]).turns == 2
    assert "no rows" in model.requests[1][-1]["content"]


def test_a_second_try_cannot_talk_its_way_past_the_failure():
    failed = solve("x", model=ScriptedModel([py("1/0")]), max_turns=1)
    assert resume(failed.id, model=ScriptedModel(["Output: 8. Done."])).status == "failed"


def test_advice_on_running_the_script_is_not_run():
    reply = py("open('a', 'w').write('1')") + "\nRun it with:\n```bash\npython script.py\n```"
    assert solve("x", model=ScriptedModel([reply]), expect=["a"]).status == "verified"


def test_reasoning_with_only_its_closing_tag_does_not_run():
    with ModelServer([py("open('draft', 'w')") + "\nNo.</think> It is 4."]) as server:
        result = solve("x", model="m", base_url=server.base_url)
    assert (result.answer, result.files) == ("It is 4.", [])


def test_a_new_model_name_is_asked_of_the_same_server(monkeypatch):
    with ModelServer(["Yes."]) as private, ModelServer(["Yes."]) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.base_url)
        resume(solve("x", model="a", base_url=private.base_url).id, "More?", model="b")
    assert ([it["model"] for it in private.requests], other.requests) == (["a", "b"], [])


def test_a_list_with_keys_never_goes_into_the_sandbox(tmp_path):
    (config := tmp_path / "models.json").write_text('[{"model": "m", "api_key": "sk-1"}]')
    with pytest.raises(ConfigurationError, match="holds keys"):
        solve("x", config=config, work_dir=tmp_path)


@pytest.mark.parametrize(("later", "previews"), [("n\n1\n", 1), ("m\n2\n", 2)])
def test_a_follow_up_previews_an_input_again_only_if_it_has_changed(
    require, tmp_path, later, previews
):
    (file := tmp_path / "a.txt").write_text("n\n1\n")
    model = ScriptedModel(["One.", "Two."])
    first = solve("How many?", files=[file], model=model, backend=require("native"))
    file.write_text(later)
    first.ask("And now?")
    assert str(model.requests[-1]).count("a.txt has 2 lines") == previews


@pytest.mark.parametrize(("memory", "is_told"), [("150m", True), ("1g", False)])
def test_the_model_is_told_of_an_input_that_may_not_fit_in_memory(
    require, tmp_path, memory, is_told
):
    with (tmp_path / "big.bin").open("wb") as file:
        file.truncate(100 * 2**20)
    model = ScriptedModel(["Large."])
    solve("How big?", work_dir=tmp_path, model=model, memory=memory, backend=require("native"))
    assert ("big.bin holds 100 MiB" in str(model.requests)) == is_told


@pytest.mark.parametrize("end", ["", "\r"])
def test_the_guards_see_the_list_that_the_variable_names(tmp_path, monkeypatch, end):
    (config := tmp_path / "models.json").write_text('[{"model": "m", "api_key": "sk-1"}]')
    monkeypatch.setenv("OAI_CONFIG_LIST", f"{config}{end}")
    with pytest.raises(ConfigurationError, match="holds keys"):
        Setup.of({"work_dir": tmp_path})
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    with pytest.raises(ConfigurationError, match="read from the checkout"):
        ci.check_options({})


def test_a_refusal_keeps_its_mark_for_other_executors():
    result = solve(
        "x", model=ScriptedModel([py("print(1)")]), approve=True, input_func=lambda _: "n"
    )
    with RunStore() as store:
        assert DECLINES in History.load(store, result.id).last(ExecutionReport).metadata
