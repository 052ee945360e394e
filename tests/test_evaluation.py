"""The evaluation's judges take right answers in any fair form, and nothing else."""

import asyncio
import re
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from sandloop import AsyncSandbox
from sandloop.models import OpenAIChatCompletionClient, StopReply
from sandloop.models.endpoint import Endpoint
from tests.rig.model_server import ModelServer, Reply

sys.path.append(str(Path(__file__).parents[1] / "scripts"))

from evaluation.data_tasks import save_inputs
from evaluation.proxy import CountingProxy
from evaluation.tasks import SPLITS, TASKS
from evaluation.tasks.answers import Bars, Name, Number, Pie, Table
from evaluation.terms import Terms

RUN_REFERENCES = """
from pathlib import Path
import matplotlib.pyplot as plt
from tasks import TASKS

for task in TASKS.values():
    task.run_reference(Path(task.name))
    plt.close("all")
"""


@pytest.fixture(scope="module")
def solved(require, tmp_path_factory):
    """A folder for each task, with its inputs and its reference's output."""
    folder = tmp_path_factory.mktemp("solved")

    async def solve_all():
        async with AsyncSandbox(backend=require("docker"), work_dir=folder) as box:
            await save_inputs(TASKS, box)
            result = await box.run(RUN_REFERENCES)
        assert result.status == "ok", result.output

    asyncio.run(solve_all())
    return folder


def perturbed(text):
    """`text` with its last number or word changed a little."""
    *_, last = re.finditer(r"\d+(\.\d+)?|[^\W\d]+", text)
    other = f"{float(last[0]) + 1:f}" if last[0][0].isdigit() else last[0] + "s"
    return text[: last.start()] + other + text[last.end() :]


@pytest.mark.parametrize("name", TASKS)
def test_only_the_reference_output_passes(name, solved, tmp_path):
    task, folder = TASKS[name], solved / name
    assert task.fault(folder) is None

    assert task.fault(tmp_path)
    assert task.answer.fault(b"")
    for path in task.inputs:
        assert task.answer.fault((folder / path).read_bytes())
    output = (folder / task.output).read_bytes()
    if isinstance(task.answer, Bars | Pie):
        values = task.answer.value.astype(float)
        values.iloc[0] *= 1.15
        assert replace(task.answer, value=values).fault(output)
    else:
        assert task.answer.fault(perturbed(output.decode()).encode())


@pytest.mark.parametrize("name", TASKS)
def test_the_wording_names_every_file(name):
    task = TASKS[name]
    for path in [*task.inputs, task.output]:
        assert Path(path).parts[0] in task.wording


def test_the_third_task_of_each_kind_is_held_out():
    kinds = {name.partition("-")[0] for name in TASKS}
    names = {split: sorted(task.name for task in tasks) for split, tasks in SPLITS.items()}
    assert len(kinds) == 15
    assert names["tuning"] == sorted(f"{kind}-{place}" for kind in kinds for place in (1, 2))
    assert names["held-out"] == sorted(f"{kind}-3" for kind in kinds)


@pytest.mark.parametrize(
    ("text", "is_right"),
    [
        ("12345.678", True),
        ("12346", True),
        ("Total for Q3 of 2024: $12,345.68.\n", True),
        (",total\n0,12345.68\n", True),
        ("np.float64(12345.678)", True),
        ("12345", False),
        ("12345.6", False),
        ("-12345.68", False),
        ("12345.68 or 99.5", False),
        ("region,total\nNorth,12345.68\nSouth,0\n", False),
    ],
)
def test_forms_of_a_number(text, is_right):
    assert (Number(12345.678, quoting=[2024]).fault(text.encode()) is None) == is_right


@pytest.mark.parametrize(
    ("text", "is_right"),
    [("Noor", True), ("Busiest: noor (31 h)", True), ("Felix", False), ("Noor, Felix", False)],
)
def test_forms_of_a_name(text, is_right):
    assert (Name("Noor", among={"Noor", "Felix"}).fault(text.encode()) is None) == is_right


@pytest.mark.parametrize(
    ("text", "is_right"),
    [
        ("Köln,1.256\nWien,20", True),
        (",sum,city\n0,20.0,Wien\n1,1.26,Köln\n", True),
        ("city;sum\r\nKöln;1,26\r\nWien;20\r\n", True),
        ("Köln,20\nWien,1.256", False),
        ("Köln,1.3\nWien,20", False),
        ("sum\n1.256\n20", False),
        ("city,sum\nKöln,1.256\nWien,20\nGraz,3", False),
    ],
)
def test_forms_of_a_table(text, is_right):
    table = Table(pd.Series({"Köln": 1.256, "Wien": 20}))
    assert (table.fault(text.encode()) is None) == is_right


def test_the_order_of_rows_counts_where_it_was_asked_for():
    table = Table(pd.Series({"b": 2, "a": 1}), ordered=True)
    assert table.fault(b"b,2\na,1") is None
    assert table.fault(b"a,1\nb,2")


def test_the_proxy_sets_the_terms_and_counts_a_stream_that_is_closed_early():
    def stop_at_three(piece):
        if piece == "three":
            raise StopReply

    async def ask_twice(server):
        proxy = CountingProxy(Endpoint(server.base_url, "key"), Terms("m", 4, 0.2, 99, 60))
        question = [{"role": "user", "content": "Count up"}]
        async with proxy.serving() as url, OpenAIChatCompletionClient("m", base_url=url) as client:
            await client.create(question)
            await client.create(question, temperature=0.8, on_text=stop_at_three)
            assert await asyncio.to_thread(server.client_left.wait, 5)
        return proxy.calls

    with ModelServer(["one two", Reply("one two three", hang=True)], api_key="key") as server:
        whole, cut_short = asyncio.run(ask_twice(server))
    assert [(it["temperature"], it["max_tokens"]) for it in server.requests] == [
        (0.2, 99),
        (0.8, 99),
    ]
    assert (whole.prompt_tokens, whole.generated_tokens) == (2, 2)
    assert (cut_short.usage, cut_short.generated_tokens) == (None, 3)
