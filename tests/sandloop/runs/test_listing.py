"""`sandloop runs`, `show` and `delete`."""

import json
import re

import pytest

from sandloop import (
    CodeBlock,
    CodeExecutionEvent,
    ExecutionResult,
    ModelReply,
    NoticeEvent,
    RunEndedEvent,
    RunStartedEvent,
    ScriptedModel,
    Usage,
)
from sandloop.store import RunStore
from tests.sandloop.runs.scripts import fenced, python, store_run

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b\u202e[bold]kept[/bold] &#27;[2J &#x202e;"


def reply(cost):
    usage = Usage(prompt_tokens=1000, completion_tokens=200, cost=cost)
    return ModelReply(source="coder", content="Hello.", models_usage=usage)


def started(run, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return RunStartedEvent(source="sandloop", id=run, work_dir=folder, backend="native", model="m")


def test_runs_are_listed_latest_first(command):
    assert "no runs yet" in command("runs").stdout
    store_run(
        "aaa", reply(0.01), reply(0.02), RunEndedEvent(source="s", status="failed", reason="")
    )
    store_run("bbb", reply(None), task="Two\nlines.")
    _, newer, older = (row.split() for row in command("runs").stdout.splitlines())
    assert newer[:1] + newer[3:] == ["bbb", "interrupted", "1", "1,200", "unknown", "Two", "lines."]
    assert older[:1] + older[3:] == ["aaa", "failed", "2", "2,400", "$0.0300", "Do", "it."]
    (only,) = json.loads(command("runs", "--limit=1", "--json").stdout)["runs"]
    assert list(only) == ["id", "started", "task", "status", "turns", "tokens", "cost"]


def test_listing_loads_nothing_slow():
    store_run("aaa")
    code = (
        "import sys, sandloop.cli as c; c.app(['runs'], standalone_mode=False); print(*sys.modules)"
    )
    with python("-c", code) as process:
        printed = set(process.stdout.read().split())
    assert "aaa" in printed and not printed & {"asyncio", "rich", "sandloop.events"}


def test_show_has_each_question_its_output_and_its_verdict(command, record):
    first = record(fenced("print('early')\n1 / 0"), fenced("print(*range(25), sep='\\n')"), "Fine.")
    first.ask("And then?", model=ScriptedModel(["Nothing."]))
    shown = command("show", first.id[:4]).stdout
    parts = ["> Do it.", "│ early", "ZeroDivision", "│ 0", "│ 24", "finished", "3 turns"]
    parts += ["> And then?", "Nothing.", "finished", "In all: 4 turns", "tokens, free"]
    assert re.search(".*".join(parts), shown, re.DOTALL)
    told = json.loads(command("show", "last", "--json").stdout)
    assert (told["id"], told["status"]) == (first.id, "finished")
    assert told["events"][1]["text"] == "Do it."


@pytest.mark.parametrize("arguments", ["runs", "runs --json", "show last", "show last --json"])
def test_stored_text_cannot_drive_the_terminal(arguments):
    result = ExecutionResult("error", 1, HOSTILE, HOSTILE, "", 0, notes=[HOSTILE])
    facts = {"position": 0, "result": result, "digests": {}, "pictures": {}}
    store_run(
        "aaa",
        ModelReply(source="coder", content=HOSTILE),
        CodeExecutionEvent(source="sandbox", block=CodeBlock(HOSTILE, "sh"), **facts),
        NoticeEvent(source="sandloop", content=HOSTILE),
        RunEndedEvent(source="sandloop", status="failed", reason=HOSTILE),
        task=HOSTILE,
    )
    with python("-m", "sandloop", *arguments.split()) as process:
        shown = process.stdout.read()
    assert "[bold]kept[/bold]" in shown
    assert not set(shown) & set("\x1b\x07\x9b\u202e")


def test_an_unknown_run_is_a_usage_error(command):
    for arguments in (["show"], ["delete"], ["export", "--to=a.py"]):
        done = command(*arguments, "nope")
        assert (done.exit_code, "There is no run 'nope'" in done.stderr) == (2, True)
    assert command("delete").exit_code == 2


def test_delete_takes_only_the_folder_that_was_made_for_the_run(command, home, tmp_path):
    own, shared, named_inside = (home / "work" / name for name in ("own", "shared", "named"))
    named = tmp_path / "named"
    store_run("own", started("own", own), task="A private question.")
    store_run("lender", started("lender", shared))
    store_run("borrower", started("borrower", shared / "sub"), work_dir=shared / "sub")
    store_run("inside", started("inside", named_inside), work_dir=named_inside)
    store_run("named", started("named", named), work_dir=named)
    (home / "runs/own").mkdir(parents=True)

    assert command("delete", "--older-than", 1).stdout == "Deleted 0 runs.\n"
    assert command("delete", "own", "lender").stdout == "Deleted 2 runs.\n"
    assert command("delete", "--older-than", 0).stdout == "Deleted 3 runs.\n"
    assert [it.exists() for it in (own, home / "runs/own")] == [False, False]
    assert all(it.exists() for it in (shared / "sub", named_inside, named))
    with RunStore() as store:
        assert store.summaries(9) == []
    assert b"private" not in (home / "runs.db").read_bytes()
