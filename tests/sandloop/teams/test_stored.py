"""Teams from files, as runs in the store."""

import itertools
import json
import signal
from pathlib import Path

import pytest

from sandloop import (
    BaseChatMessage,
    CodeStartedEvent,
    ConfigurationError,
    CreateResult,
    FunctionCall,
    ScriptedModel,
    Usage,
    replay,
    resume,
    solve,
)
from sandloop.conditions.base import stop
from sandloop.recording import Recording
from sandloop.task.record import CheckpointEvent, History
from sandloop.teams.files import load_team
from sandloop.teams.verdict import verdict
from tests.rig.model_server import ModelServer, Reply
from tests.sandloop.runs.scripts import SMALL, fenced, python
from tests.sandloop.teams import doomed
from tests.sandloop.teams.members import ledger

WRITE = fenced("open('out.txt', 'w').write('hello'); print('hello')")
CUT_OFF = CreateResult(content="```python\nprint(", finish_reason="length", usage=Usage())
TALK = {"kind": "round_robin", "members": [{"name": "a"}, {"name": "b"}], "max_turns": 2}
CODE = {"kind": "round_robin", "members": [{"name": "a"}, {"kind": "executor", "name": "box"}]}
WITH_ME = {
    "kind": "round_robin",
    "members": [{"name": "a"}, {"kind": "user", "name": "me"}],
    "until": [{"kind": "text_mention", "text": "APPROVE"}],
}


@pytest.fixture
def run(require):
    def run(team, *replies, **options):
        require("native")
        return solve("Do it.", team=team, **({"model": ScriptedModel(replies)} | SMALL | options))

    return run


def test_a_team_run_is_a_run_like_any_other(command, require):
    replies = [fenced("1/0"), "It failed.", WRITE, "APPROVE"]
    with ModelServer([*replies, fenced("print(open('out.txt').read() * 2)"), "APPROVE"]) as server:
        flags = ["--model=m", "--base-url", server.base_url, "--backend", require("native")]
        flags += ["--memory=500m", "--expect=out.txt", "--json"]
        done = command("run", "Write it.", "--team", "review", *flags)
        result = json.loads(done.stdout)
        assert (done.exit_code, result["status"], result["turns"]) == (0, "verified", 4)
        assert (result["answer"], result["files"]) == ("hello", ["out.txt"])
        again = json.loads(command("resume", "last", "Twice.", "--json").stdout)
    assert (again["status"], again["answer"]) == ("finished", "hellohello")
    assert "ZeroDivisionError" in str(server.requests[-1]), "the reviewer remembers"
    assert command("show", "last").stdout.count("reviewer\nAPPROVE") == 2
    assert "Checkpoint" not in command("show", "last", "--json").stdout
    assert replay("last").holds
    for name, expected in {"run.html": "Turn 2: reviewer", "run.py": "out.txt"}.items():
        assert command("export", "last", "--to", name).exit_code == 0
        assert expected in Path(name).read_text()


@pytest.mark.parametrize(
    ("team", "replies", "options", "outcome"),
    [
        ("analysts", ["coder", WRITE, "sandbox", "writer", "Hi. TERMINATE"], {}, "finished Hi."),
        ("analysts", ["writer", "Done. TERMINATE"], {"expect": ["out.txt"]}, "failed No code had"),
        ("analysts", ["coder", WRITE, "writer", "It is 8. TERMINATE"], {}, "failed was not run"),
        (CODE | {"max_turns": 3}, [CUT_OFF, "It is 8."], {}, "failed cut off"),
        (
            CODE | {"max_turns": 3},
            [WRITE, "It is 8."],
            {"approve": True, "input_func": lambda _: "Use another name."},
            "failed did not let that run",
        ),
        ("desk", [FunctionCall.of("transfer_to_coder"), WRITE], {"max_turns": 2}, "failed 2 turns"),
        (
            "planner",
            ["F", "P", ledger("coder"), WRITE, ledger("sandbox")],
            {"expect": "out.txt"},
            "verified hello",
        ),
        ("planner", ["F", "P", ledger(done=True), "Seven."], {}, "finished Seven."),
        ("planner", ["F", "P"], {"max_tokens": 5}, "failed 5 tokens"),
        (TALK, ["One.", "Two."], {}, "finished Two."),
        (CODE | {"max_turns": 3}, [fenced("1/0"), "It is 8."], {}, "failed ZeroDivisionError"),
        (CODE, [WRITE], {"approve": True, "input_func": lambda _: "n"}, "failed declined"),
        (WITH_ME, ["A poem."], {"input_func": lambda _: "APPROVE"}, "finished A poem."),
        (
            WITH_ME | {"max_turns": 2},
            ["A poem."],
            {"input_func": lambda _: "No."},
            "failed turns (2)",
        ),
        (WITH_ME, ["A poem."], {}, "failed nobody was there"),
    ],
)
def test_verdicts(run, team, replies, options, outcome):
    result = run(team, *replies, **options)
    status, words = outcome.split(" ", 1)
    assert result.status == status
    assert words in result.reason if status == "failed" else words == result.answer


def test_an_early_approval_does_not_cover_later_code(run):
    result = run("review", fenced("1/0"), "APPROVE", WRITE, "Say it twice.", WRITE, "APPROVE")
    assert (result.status, result.turns) == ("finished", 6)


def test_checks_that_passed_before_code_was_cut_short_verify_nothing(run):
    result = run(CODE, WRITE, expect=["out.txt"])
    events = Recording.load(result.id).history.events
    spec, timeout = load_team(CODE), stop("TimeoutTermination", "Timeout", is_limit=True)
    assert verdict(spec, History(events), timeout, False).status == "verified"
    cut = History([*events, History(events).last(CodeStartedEvent)])
    assert verdict(spec, cut, timeout, True).reason == "Timeout. The last code was cut short."


def test_every_model_call_is_paid_for(run, command):
    def priced(text):
        return CreateResult(
            content=text, finish_reason="stop", usage=Usage(prompt_tokens=5, cost=1)
        )

    result = run("analysts", *map(priced, ["Hm.", "writer", "Well."]), max_cost=3)
    assert (result.turns, result.usage.cost, "--max-cost" in result.reason) == (3, 3, True)
    assert "15" in command("runs").stdout


def test_a_follow_up_answers_a_handoff(run):
    members = [{"name": "a", "handoffs": ["b"]}, {"name": "b", "handoffs": ["user"]}]
    calls = [FunctionCall.of(f"transfer_to_{name}") for name in ("b", "user")]
    until = [{"kind": "text_message", "source": "b"}]
    first = run({"kind": "swarm", "members": members, "until": until}, *calls, "Blue it is.")
    assert (first.status, first.reason) == ("finished", "Handoff to user from b.")
    assert first.ask("Blue.").messages[-1].source == "b"
    with pytest.raises(ConfigurationError, match="keeps the team"):
        first.ask("Red.", team=TALK)


def test_a_file_may_name_a_model_but_only_on_the_runs_own_server(run):
    team = TALK | {"members": [{"name": "a"}, {"name": "b", "model": "big"}]}
    with ModelServer(["One.", Reply(hang=True)]) as server:
        result = run(team, model="small", base_url=server.base_url, max_turns=1)
        resume(result.id, deadline=1, max_turns=5)
        assert server.client_left.wait(10)
        assert [request["model"] for request in server.requests] == ["small", "big"]
        listed = [{"model": "small", "base_url": server.base_url}, {"model": "big", "api_key": "k"}]
        listed[1]["base_url"] = f"{server.base_url}/other"
        for options in ({}, {"model": "local"}, {"model": "small", "config": json.dumps(listed)}):
            with pytest.raises(ConfigurationError, match="not on the server"):
                run(team, **options)
    assert Recording.load("last").history.options()["max_turns"] == 5, "resume stores its flags"


def test_a_person_answers_through_a_pipe(require):
    Path("team.json").write_text(json.dumps(WITH_ME))
    with ModelServer(["A poem."]) as server, pytest.MonkeyPatch.context() as patch:
        patch.delenv("CI", raising=False)
        flags = ["--model=m", "--base-url", server.base_url, "--backend", require("native")]
        with python("-m", "sandloop", "run", "Write.", "--team=team.json", *flags) as process:
            shown, _ = process.communicate("Shorter.\nAPPROVE\n")
    assert (process.returncode, "finished" in shown) == (0, True)
    assert server.requests[1]["messages"][-1]["content"].endswith("Shorter.")


def test_what_a_turn_stores_does_not_grow_with_the_run(run):
    run(TALK | {"max_turns": 60}, *(f"Reply {n:02}." for n in range(60)))
    sizes = [
        len(it.model_dump_json()) for it in Recording.load("last").history.all(CheckpointEvent)
    ]
    assert max(sizes[-10:]) < max(sizes[5:15]) + 20


def test_a_run_killed_after_any_write_resumes_to_the_same_end(require, tmp_path, monkeypatch):
    def outcome():
        recording = Recording.load("last")
        said = [(it.source, it.content) for it in recording.history.all(BaseChatMessage)]
        return said, (recording.work_dir / "log.txt").read_text(), recording.chapters[0].status

    require("native")
    doomed.whole_run()
    expected = outcome()
    assert expected[1:] == ("one two ", "finished")
    with python(doomed.__file__) as killer:
        for number in itertools.count(1):
            monkeypatch.setenv("SANDLOOP_HOME", str(home := tmp_path / f"killed-at-{number}"))
            print(number, home, file=killer.stdin, flush=True)
            if int(killer.stdout.readline()) != -signal.SIGKILL:
                break
            resume("last", model=doomed.model())
            assert outcome() == expected, f"killed after write {number}"
    assert number > 15


def test_under_ci_a_stored_model_list_in_the_checkout_is_not_read_again(run, command, monkeypatch):
    with ModelServer(["One.", "Two."]) as server:
        Path("models.json").write_text(json.dumps([{"model": "m", "base_url": server.base_url}]))
        run(TALK, model=None, config="models.json")
        monkeypatch.setenv("CI", "true")
        monkeypatch.setenv("GITHUB_WORKSPACE", str(Path.cwd()))
        refused = command("resume", "last", "More.")
    assert (refused.exit_code, len(server.requests)) == (2, 2)
    assert "checkout" in refused.output
