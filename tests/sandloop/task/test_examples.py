import re

import pandas as pd
import pytest
from matplotlib import pyplot

from sandloop.task.doubts import flaws_in, omissions
from sandloop.task.examples import examples_for, library


def save_what_is_previewed(request):
    previews = re.findall(r"read_csv\('(.*?)'(, sep=';')?.*\nIts columns:\n((?:- .*\n)+)", request)
    for name, semicolons, listing in previews:
        columns = re.findall(r"- '(.*?)': \w+, (?:one of|such as) ([^;\n]*)", listing)
        values = {key: (it.replace("'", "").split(", ") * 3)[:6] for key, it in columns}
        pd.DataFrame(values).to_csv(name, sep=";" if semicolons else ",", index=False)
    return [name for name, *_ in previews]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    "example", library(), ids=lambda it: it.request.partition("Task: ")[2][:40]
)
def test_each_example_runs_and_raises_no_doubt(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs = save_what_is_previewed(example.request)
    briefing, _, task = example.request.partition("Task: ")
    code = example.reply.removeprefix("```python").removesuffix("```")
    exec(code, {})
    pyplot.close("all")
    (output,) = [path for path in tmp_path.iterdir() if path.name not in inputs]
    assert output.name in task
    doubts = [*flaws_in(output.name, output, task, code)]
    doubts += omissions(task, briefing, inputs, code)
    assert not [it for it in doubts if "no rows" not in it]  # Six rows may match no filter.


@pytest.mark.parametrize(
    ("task", "inputs", "outputs", "shown"),
    [
        ("Who has the lowest total?", ["a.csv"], ["b.txt"], "idxmax"),
        ("Sum the fares by month.", ["a.csv"], ["b.xlsx"], "strftime"),
        ("Which pilots never flew?", ["a.csv", "b.csv"], ["c.csv"], "~books"),
        ("Save a histogram of duplicates.csv as b.svg.", ["duplicates.csv"], [], "'hist'"),
        ("Wie viele Zeilen?", ["a.csv"], ["b.json"], "to_json"),
    ],
)
def test_the_most_alike_comes_last_after_those_that_never_change(task, inputs, outputs, shown):
    messages = examples_for(task, inputs, outputs)
    assert shown in messages[-1]["content"]
    assert messages[:4] == examples_for("", [], [])[:4]
    assert len(messages) <= 8
