import asyncio
import json
import signal
import threading
from pathlib import Path

import pytest

from sandloop import (
    CodeExecutionEvent,
    ConfigurationError,
    QuestionEvent,
    ScriptedModel,
    resume,
)
from sandloop.recording import Recording
from tests.rig.model_server import ModelServer, Reply
from tests.sandloop.runs import doomed
from tests.sandloop.runs.scripts import fenced, python


def outcome():
    recording = Recording.load("last")
    # These two only say that something has begun, and so come again when it is begun again.
    events = [
        (event.type, getattr(event, "content", None), getattr(event, "digests", None))
        for event in recording.history.events
        if event.type not in ("RunStartedEvent", "CodeStartedEvent")
    ]
    files = {path.name: path.read_text() for path in recording.work_dir.iterdir()}
    return events, files, [chapter.status for chapter in recording.chapters]


def test_a_run_killed_at_any_stored_event_resumes_to_the_same_end(require, tmp_path, monkeypatch):
    require("native")
    Path("log.txt").write_text("input\n")
    asyncio.run(doomed.whole_run(lambda event: None))
    expected, whole = outcome(), Recording.load("last").history.events
    assert expected[1]["log.txt"].split() == ["input", "failing", "one", "two", "follow-up"]
    assert expected[2] == ["verified", "finished"]

    with python(doomed.__file__) as killer:
        for number in range(1, len(whole) + 1):
            home = tmp_path / f"killed-at-{number}"
            monkeypatch.setenv("SANDLOOP_HOME", str(home))
            print(number, home, file=killer.stdin, flush=True)
            assert int(killer.stdout.readline()) == -signal.SIGKILL
            left = Recording.load("last").history
            assert len(left.events) == max(number, 2)  # The first two are stored together.

            resume("last", model=doomed.model())
            if len(left.all(QuestionEvent)) == 1:
                resume("last", doomed.FOLLOW_UP, model=doomed.model())
            assert outcome() == expected, f"killed at {number}, {whole[number - 1].type}"
            assert Recording.load("last").history.events[:number] == left.events[:number]
            assert not list((home / "locks").iterdir())


def test_a_live_run_cannot_be_resumed_or_deleted_until_it_is_killed(command, require, home):
    asked = threading.Event()

    def hang(request):
        asked.set()
        return Reply(hang=True)

    with ModelServer([hang, "Forty-two."]) as server:
        flags = ["--model=m", "--base-url", server.base_url, "--backend", require("native")]
        with python("-m", "sandloop", "run", "Think.", "--memory=500m", *flags) as live:
            try:
                assert asked.wait(120)
                assert "running" in command("runs").stdout
                with pytest.raises(ConfigurationError, match="still going"):
                    resume("last")
                assert "still going" in command("delete", "last").stderr
                assert command("delete", "--older-than", 0).stdout == "Deleted 0 runs.\n"
            finally:
                live.kill()
        assert "interrupted" in command("runs").stdout
        assert "sandloop resume" in command("show", "last").stdout
        with python("-m", "sandloop", "resume", "last", "--json") as resumed:
            result = json.load(resumed.stdout)
    assert (resumed.returncode, result["status"], result["answer"]) == (0, "finished", "Forty-two.")


def test_follow_ups_through_the_command_share_the_kernel(record, monkeypatch):
    first = record("Ready.", kernel=True)
    monkeypatch.delenv("CI", raising=False)  # Where -i is refused.
    with ModelServer([fenced("x = 6"), "Set.", fenced("print(x * 7)"), "It is 42."]) as server:
        flags = ["--model=m", "--base-url", server.base_url]
        with python("-m", "sandloop", "resume", first.id[:5], "Set x.", "-i", *flags) as process:
            shown, _ = process.communicate("Multiply it.\n\n")
    recording = Recording.load("last")
    assert (process.returncode, "It is 42." in shown) == (0, True)
    assert [it.question.text for it in recording.chapters] == ["Do it.", "Set x.", "Multiply it."]
    assert recording.history.last(CodeExecutionEvent).result.stdout == "42\n"


def test_a_credentials_file_that_was_named_is_there_for_a_follow_up(record):
    Path(".env").write_text("A=1")
    record(fenced("open('out', 'w')"), "Done.", files=[".env"])
    model = ScriptedModel([fenced("print(len(open('.env').read()))"), "Done."])
    resume("last", "Read it.", model=model)
    assert Recording.load("last").history.last(CodeExecutionEvent).result.stdout == "3\n"
