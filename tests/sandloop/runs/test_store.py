import json
import sqlite3
import stat
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from sandloop import ConfigurationError, NoticeEvent, StoreError, resume, solve
from sandloop.recording import Recording
from sandloop.store import RunStore
from tests.rig.model_server import ModelServer
from tests.sandloop.runs.scripts import SMALL, fenced, python, store_run

WRITER = """
import sys
from sandloop.store import RunStore

print("ready", flush=True)
input()
for run in range(5):
    with RunStore() as store, store.holding(name := f"{sys.argv[1]}-{run}"):
        for number in range(20):
            store.append(name, {"type": "Counted", "number": number})
            assert store.is_held(name)
"""
SECRET = "hunter2-correct-horse"


def change(home, script):
    home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(home / "runs.db")) as database:
        database.executescript(script)


def test_eight_processes_create_and_fill_one_store_at_once(home):
    with ExitStack() as stack:
        writers = [stack.enter_context(python("-c", WRITER, n)) for n in range(8)]
        assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 8
        for writer in writers:
            print(file=writer.stdin, flush=True)
    assert [writer.returncode for writer in writers] == [0] * 8
    with RunStore() as store:
        for name in (f"{writer}-{run}" for writer in range(8) for run in range(5)):
            assert [event["number"] for event in store.events(name)] == list(range(20))
    assert not list((home / "locks").iterdir())
    assert stat.S_IMODE((home / "runs.db").stat().st_mode) == 0o600


def test_a_run_is_held_against_its_own_process_too():
    with RunStore() as first, RunStore() as second:
        with first.holding("a"):
            with pytest.raises(ConfigurationError, match="still going"), second.holding("a"):
                pass
            with second.holding("b"):
                pass
            assert second.is_held("a")
        assert not second.is_held("a")


def test_a_run_is_found_by_its_start_or_as_the_last_written_to():
    store_run("abc1")
    store_run("abd2")
    with RunStore() as store:
        assert (store.find("abc"), store.find("last")) == ("abc1", "abd2")
        store.append("abc1", NoticeEvent(source="sandloop", content="More.").dump())
        assert store.find("last") == "abc1"
        with pytest.raises(ConfigurationError, match="More than one"):
            store.find("ab")
        for name in ("", "%", "bc", "\udcff"):
            with pytest.raises(ConfigurationError, match="no run"):
                store.find(name)


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (lambda home: (home / "runs.db").write_text("not a database" * 99), "not a database"),
        (lambda home: (db := home / "runs.db").write_bytes(db.read_bytes()[:5000]), "malformed"),
        (lambda home: change(home, "PRAGMA user_version = 2"), "newer Sandloop"),
        (lambda home: change(home, "DROP TABLE events"), "no such table"),
        (lambda home: change(home, "UPDATE events SET json = '{'"), "Repair or move"),
    ],
)
@pytest.mark.parametrize("arguments", [["runs"], ["show", "last"]])
def test_a_damaged_or_newer_store_is_explained(command, home, damage, told, arguments):
    store_run("abc")
    damage(home)
    done = command(*arguments)
    assert (done.exit_code, done.stdout) == (3, "")
    assert told in done.stderr and str(home / "runs.db") in done.stderr


@pytest.mark.parametrize("event", ['{"type": "Unheard"}', '{"type": "QuestionEvent"}', "[]"])
def test_an_event_that_cannot_be_read_is_explained(home, event):
    store_run("abc")
    change(home, f"UPDATE events SET json = '{event}'")
    with pytest.raises(StoreError, match="cannot be used"):
        resume("abc")


@pytest.mark.parametrize("in_the_way", ["", "locks"])
def test_a_store_that_cannot_be_written_stops_a_run_before_it_starts(record, home, in_the_way):
    (home / in_the_way).parent.mkdir(exist_ok=True)
    (home / in_the_way).touch()
    with pytest.raises(StoreError, match="SANDLOOP_HOME"):
        record()


@pytest.mark.parametrize(
    "way", ["variable", "password", "query", "path", "config text", "config file", "env"]
)
def test_no_secret_is_stored(way, require, home, monkeypatch):
    require("native")
    monkeypatch.setenv("OPENAI_API_KEY", SECRET if way in ("variable", "path") else "other")
    with ModelServer([fenced("print(1)"), "Done."]) as server:
        url = server.base_url
        config = json.dumps([{"model": "m", "base_url": url, "api_key": SECRET}])
        Path("models.json").write_text(config)
        options, flag = {
            "variable": ({"base_url": url}, None),
            "password": ({"base_url": url.replace("//", f"//me:{SECRET}@")}, "--base-url"),
            "query": ({"base_url": f"{url}?key={SECRET}"}, "--base-url"),
            "path": ({"base_url": f"{url}/{SECRET}"}, "--base-url"),
            "config text": ({"config": config}, "--config"),
            "config file": ({"config": "models.json"}, None),
            "env": ({"base_url": url, "env": {"TOKEN": SECRET}}, "--env"),
        }[way]
        result = solve("Print.", model="m", **SMALL, **options)
        if flag:
            with pytest.raises(ConfigurationError, match=f"{flag}.*Give it again"):
                resume("last", "More.")
        assert result.ask("More.").status == "finished"
    stored = b"".join(path.read_bytes() for path in home.glob("runs.db*"))
    assert b"More." in stored and SECRET.encode() not in stored


def test_format_1_still_opens(command, home):
    change(home, Path(__file__).with_name("format_1.sql").read_text())
    (listed,) = json.loads(command("runs", "--json").stdout)["runs"]
    assert (listed["task"], listed["status"], listed["turns"]) == ("Sum the column.", "finished", 4)
    assert [it.status for it in Recording.load("last").chapters] == ["verified", "finished"]
    assert "ValueError" in command("show", "last").stdout
    for name in ("run.py", "run.ipynb", "run.html"):
        assert command("export", "last", "--to", name).exit_code == 0
        assert "total.txt" in Path(name).read_text()
