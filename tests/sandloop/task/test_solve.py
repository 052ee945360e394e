import asyncio

import pytest

from sandloop import ConfigurationError, SolveResult, solve, solve_stream
from tests.rig.model_server import ModelServer, Reply


def py(code):
    return f"```python\n{code}\n```"


PLOT = "import matplotlib.pyplot as plt\nplt.plot({})\nplt.savefig('chart.png')"
GOOD_CHART, BLANK_CHART = py(PLOT.format([1, 3, 2])), py(PLOT.format([]))


@pytest.fixture
def run(require):
    def run(*replies, **options):
        with ModelServer(replies) as server:
            options = {"model": "m", "base_url": server.base_url, "backend": "native"} | options
            require(options["backend"])
            result = solve("Do the task.", **options)
        return result, [request["messages"] for request in server.requests]

    return run


@pytest.mark.parametrize("kernel", [False, True])
def test_an_error_goes_back_and_the_check_ends_the_run(run, backend, kernel):
    result, prompts = run(
        py("1/0"), GOOD_CHART, expect=["chart.png"], backend=backend, kernel=kernel
    )
    assert (result.status, result.turns, result.files) == ("verified", 2, ["chart.png"])
    assert (result.work_dir / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert "line 1:\n    1/0\nZeroDivisionError" in prompts[1][-1]["content"]


def test_with_no_checks_the_model_answers_after_clean_code(run):
    result, prompts = run(py("print(6 * 7)"), "It is 42. TERMINATE")
    assert (result.status, result.answer, result.work_dir) == ("finished", "It is 42.", None)
    assert "42" in prompts[1][-1]["content"]
    assert result.usage.completion_tokens > 0


def test_a_task_may_need_no_code(run):
    result, _ = run("Paris.")
    assert (result.status, result.answer, result.turns) == ("finished", "Paris.", 1)


def test_code_runs_before_its_terminate_and_only_once(run):
    result, _ = run(py("print(open('ok.txt', 'a').write('1'))") + "\nTERMINATE")
    assert (result.status, result.answer) == ("finished", "1")
    assert (result.work_dir / "ok.txt").read_text() == "1"


def test_a_claim_of_success_after_an_error_fails(run):
    result, _ = run(py("1/0") + "\nOutput: 8.", "Output: 8. Done. TERMINATE")
    assert (result.status, result.answer) == ("failed", "")
    assert "ZeroDivisionError" in result.reason


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (py("try:\n    1/0\nexcept Exception:\n    pass"), "chart.png was not written"),
        (py("open('chart.png', 'w')"), "chart.png is empty"),
        (py("open('chart.png', 'w').write('x')"), "chart.png is not a valid image"),
        (BLANK_CHART, "chart.png is a blank figure"),
        ("I have saved chart.png.", "chart.png was not written"),
    ],
)
def test_a_wrong_file_is_not_verified_and_the_model_hears_why(run, reply, fault):
    result, prompts = run(reply, expect=["chart.png"], max_turns=2)
    assert result.status == "failed"
    assert fault in prompts[1][-1]["content"]


def test_a_file_from_before_the_run_does_not_count(run, tmp_path):
    (tmp_path / "out.csv").write_text("old")
    result, _ = run(py("print(1)"), expect=["out.csv"], work_dir=tmp_path, max_turns=1)
    assert result.status == "failed"
    assert "out.csv was not written" in result.reason


def test_a_file_left_by_failed_code_does_not_count(run):
    half = py("open('out.csv', 'w').write('a,')\n1/0")
    result, _ = run(half, py("print(1)"), expect=["*.csv"], max_turns=2)
    assert result.status == "failed"
    assert "out.csv was written by code that then failed" in result.reason


def test_a_reply_that_was_cut_off_is_neither_run_nor_an_answer(run):
    cut = Reply("```python\nopen('ran', 'w')\n", finish_reason="length")
    result, prompts = run(cut, "Done. I wrote it.")
    assert (result.status, result.files) == ("failed", [])
    assert "cut off" in prompts[1][-1]["content"]


def test_a_repeated_error_brings_a_fresh_start_and_then_a_stop(run):
    result, prompts = run(py("pass\n" * 20 + "1/0"))
    assert [len(prompt) for prompt in prompts] == [2, 4, 2, 2, 2]
    assert "ZeroDivisionError" in prompts[2][-1]["content"]
    assert "Do the task." in prompts[2][-1]["content"]
    assert (result.status, len(result.messages)) == ("failed", 11)
    assert "stuck" in result.reason


def test_a_short_script_that_failed_is_not_shown_again_but_its_error_is(run):
    _, prompts = run(py("draft = 1\n1/0"), py("print(1)"), "One.")
    (retry,) = [message["content"] for message in prompts[1][1:]]
    assert all(part in retry for part in ("Do the task.", "1/0", "ZeroDivisionError"))
    assert "draft" not in retry


def test_the_model_sees_the_inputs_but_not_credentials(run, tmp_path):
    (tmp_path / "sales.csv").write_bytes("\ufeffregion;total\r\nnorth;3\r\n".encode())
    (tmp_path / ".env").write_text("TOKEN=hunter2")
    code = py("print(open('.env').read()[:5])")
    result, prompts = run(code, files=[tmp_path / "sales.csv", tmp_path / ".env"])
    assert "pd.read_csv('sales.csv', sep=';')" in prompts[0][-1]["content"]
    assert "hunter2" not in str(prompts)
    assert result.answer == "TOKEN"


def test_the_model_sees_every_sheet_and_into_folders(run, tmp_path):
    make = (
        "import pandas as pd, os\nos.mkdir('data')\n"
        "t = pd.DataFrame({'city': ['Oslo'], 'n': [3]})\n"
        "t.to_parquet('data/t.parquet')\nwith pd.ExcelWriter('b.xlsx') as w:\n"
        "    t.to_excel(w, sheet_name='A', index=False)\n    t.T.to_excel(w, sheet_name='B')"
    )
    run(py(make), backend="docker", work_dir=tmp_path)
    _, prompts = run("Fine.", backend="docker", files=[tmp_path / "b.xlsx", tmp_path / "data"])
    briefing = prompts[0][-1]["content"]
    for sheet in "AB":
        assert f"pd.read_excel('b.xlsx', sheet_name='{sheet}')" in briefing
    assert (
        "pd.read_parquet('data/t.parquet')\nIts columns:\n- 'city': text, one of 'Oslo'" in briefing
    )


def test_an_input_never_overwrites_a_different_file(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.csv").write_text("mine")
    (tmp_path / "a.csv").write_text("new!")
    with pytest.raises(ConfigurationError, match="would overwrite"):
        run("unused", files=[tmp_path / "a.csv"], work_dir=tmp_path / "out")
    assert (tmp_path / "out/a.csv").read_text() == "mine"


def test_a_misspelt_option_is_named():
    with pytest.raises(ConfigurationError, match=r"'expects'\. Did you mean 'expect'"):
        solve("x", expects=["a"])


def test_the_stream_tells_the_run_in_order(require):
    async def collect(server):
        options = {"model": "m", "base_url": server.base_url, "backend": require("native")}
        return [item async for item in solve_stream("x", expect=["a"], **options)]

    with ModelServer([py("print(open('a', 'w').write('1'))")]) as server:
        *events, result = asyncio.run(collect(server))
    assert isinstance(result, SolveResult)
    assert list(dict.fromkeys(event.dump()["type"] for event in events)) == [
        "RunCreatedEvent",
        "QuestionEvent",
        "RunStartedEvent",
        "TextMessage",
        "TurnStartedEvent",
        "ModelClientStreamingChunkEvent",
        "ModelReply",
        "CodeStartedEvent",
        "CodeOutputEvent",
        "CodeExecutionEvent",
        "ExecutionReport",
        "RunEndedEvent",
    ]


@pytest.mark.parametrize("kernel", [False, True])
@pytest.mark.parametrize(
    ("code", "fact"),
    [
        (
            "t['Adj Close']",
            "`t` is a DataFrame of 1 rows with the columns ('Close', 'META') (int64)",
        ),
        (
            "c = t['Close']\nfloat(c)",
            "`c` is a DataFrame of 1 rows with the columns 'META' (int64)",
        ),
        ("def f(d):\n    return d['b']\nf({'a': 1})", "`d` is a dict with the keys 'a'"),
        ("open('b.csv', 'w')\nopen('a.csv')", "The files here are: b.csv."),
    ],
)
def test_an_error_comes_with_the_facts_that_fix_it(run, kernel, code, fact):
    table = "import pandas as pd\nt = pd.DataFrame({('Close', 'META'): [1]})\n"
    _, prompts = run(py(table + code), max_turns=2, kernel=kernel)
    assert fact in prompts[1][-1]["content"]


def test_a_doubt_comes_last_and_without_the_output_that_it_is_about(run):
    save = "print(111 * 7)\nopen('a.json', 'w').write({!r})"
    result, prompts = run(py(save.format("[]")), py(save.format("[1]")), expect=["a.json"])
    assert (result.status, "777" in str(prompts[1])) == ("verified", False)
    assert prompts[1][-1]["content"].endswith("a.json holds nothing but [].")
