import asyncio

import pytest

from sandloop import CodeExecutorAgent, CodeOutputEvent, Sandbox


@pytest.fixture(scope="module")
def agent(backend):
    with Sandbox(backend=backend) as box:
        yield CodeExecutorAgent("runner", box)


def report_on(agent, *blocks):
    reply = "\n".join(f"```python\n{code}\n```" for code in blocks)
    return asyncio.run(agent.run(task=reply)).messages[-1]


def test_stops_at_the_first_failure(agent):
    report = report_on(agent, "print('a')", "1/0", "print('c')")
    assert [result.status for result in report.results] == ["ok", "error"]
    assert report.problem == "ZeroDivisionError: division by zero"


def test_an_error_is_the_models_own_line_and_the_exception(agent):
    report = report_on(agent, "import pandas as pd\nprint('so far')\npd.DataFrame({'a': [1]})['b']")
    assert report.content == (
        "The code failed at line 3:\n    pd.DataFrame({'a': [1]})['b']\nKeyError: 'b'\n"
        "Its output:\nso far"
    )


def test_a_syntax_error_names_its_line(agent):
    report = report_on(agent, "x = 1\nprint(x")
    assert report.content.startswith("The code failed at line 2:\n    print(x\nSyntaxError")


def test_a_named_block_is_saved_for_the_next(agent):
    module = "# filename: lib/it's.py\npass", "# filename: helpers.py\nN = 7"
    report = report_on(agent, *module, "import helpers\nprint(helpers.N)")
    assert report.results[-1].output == "7\n"
    assert agent.code_executor.get("lib/it's.py") == b"# filename: lib/it's.py\npass\n"


def test_a_name_outside_the_work_directory_is_refused(agent):
    report = report_on(agent, "# filename: ../x.py\nprint(1)")
    assert report.results == []
    assert "not a path inside the work directory" in report.problem


def test_a_flood_reaches_neither_the_model_nor_the_events(agent):
    async def collect():
        task = "```python\nprint('z' * 20_000_000)\nraise ValueError('last')\n```"
        return [item async for item in agent.run_stream(task=task)]

    *events, result = asyncio.run(collect())
    assert 0 < sum(len(it.content) for it in events if isinstance(it, CodeOutputEvent)) < 100_000
    assert len(result.messages[-1].content) < 2000
    assert "ValueError: last" in result.messages[-1].content
