import asyncio
import json
from pathlib import Path

import pytest

from sandloop import ConfigurationError, SandloopError, ScriptedModel, a_batch, batch
from sandloop.batches import attempts
from sandloop.batches.ledger import locked
from sandloop_executor.errors import SandboxError, SandboxLostError
from sandloop_executor.single_use import SingleUseSandbox

RESULTS = Path("results.jsonl")


def jobs(**codes):
    return [{"id": name, "code": code} for name, code in codes.items()]


def ran(source, **options):
    """The ids of the jobs that a batch runs."""
    seen = []
    batch(source, results=RESULTS, on_result=lambda job: seen.append(job.id), **options)
    return sorted(seen)


def ids_on_disk():
    return sorted(json.loads(line)["id"] for line in RESULTS.read_text().splitlines())


def test_one_jobs_fault_touches_no_other(backend):
    source = [
        {"id": "hang", "code": "while True: pass", "timeout": 0.2},
        {"id": "flood", "code": "print('x' * 3_000_000)"},
        {"id": "hog", "code": "a = b'x' * 2**28", "memory": "64m"},
        {"id": "vandal", "command": "touch left /tmp/left; exit 3"},
        {"id": 5, "command": ["ls", "-A", ".", "/tmp/left"], "meta": {"n": [1]}},
    ]
    result = batch(source, backend=backend)
    assert [it.status for it in result] == ["timeout", "ok", "out_of_memory", "error", "error"]
    assert len(result["flood"].stdout) < 70_000
    assert (result[5].stdout, result[5].meta, result[5].attempts) == (".:\n", {"n": [1]}, 1)
    assert (result.total, result.passed, result.failed) == (5, 1, 4)


def test_files_stdin_variables_and_results():
    Path("shared.txt").write_text("shared ")
    Path("own.txt").write_text("own ")
    script = "cat shared.txt own.txt - > out; echo $A$B >> out"
    common = {"command": script, "stdin": "in ", "env": {"B": "b"}, "expect": "out"}
    source = [
        {"id": "a/1", "files": [Path("own.txt")], **common},
        {"id": "..", "files": {"own.txt": "text "}, **common},
        {"id": "lazy", "code": "", "expect": ["out"]},
    ]
    setup = "echo -n 'set ' >> shared.txt"
    result = batch(source, files=["shared.txt"], env={"A": "a"}, out="kept", setup=setup)
    assert [it.passed for it in result] == [True, True, False]
    assert Path("kept/a%2F1/out").read_text() == "shared set own in ab\n"
    assert Path("kept/%2E./out").read_text() == "shared set text in ab\n"


def test_a_rerun_does_only_what_is_new_changed_or_torn():
    Path("data").write_text("1")
    source = [*jobs(a="", b="exit(1)", c=""), {"id": "d", "code": "", "files": ["data"]}]
    assert ran(source, jobs=1) == ["a", "b", "c", "d"]
    assert ran(source) == []
    RESULTS.write_bytes(RESULTS.read_bytes()[:-20])
    assert ran(source[::-1]) == ["d"]
    Path("data").write_text("2")
    source[:1] = jobs(a="pass", e="")
    assert ran(source) == ["a", "d", "e"]
    assert ran(source[1:], retry_failed=True) == ["b"]
    assert ran(source[:1], timeout=5) == ["a"]
    assert ids_on_disk() == ["a", "b", "c", "d", "e"]


def test_the_batchs_own_files_are_no_inputs():
    Path("jobs.jsonl").write_text('{"id": "a", "command": ["ls", "-A"]}')
    options = {"files": ["."], "junit": "junit.xml", "summary": "summary.md"}
    assert (ran("jobs.jsonl", **options), ran("jobs.jsonl", **options)) == (["a"], [])
    assert json.loads(RESULTS.read_text())["stdout"] == ""


def test_results_that_come_with_a_pull_request_do_not_count(monkeypatch, tmp_path):
    monkeypatch.setenv("CI", "true")
    Path(".git").mkdir()
    assert (ran(jobs(a="")), ran(jobs(a=""))) == (["a"], [])
    monkeypatch.setenv("SANDLOOP_HOME", str(tmp_path / "another machine"))
    assert ran(jobs(a="", b="exit(1)")) == ["a", "b"]
    RESULTS.write_text(RESULTS.read_text().replace('"error"', '"ok"'))
    assert ran(jobs(a="", b="exit(1)")) == ["b"]


@pytest.mark.parametrize("text", ['{"id": "a", "code": ""}', "notes", '{"id": "a\n{}\n'])
def test_a_file_that_holds_no_results_is_left_alone(text, no_sandbox):
    RESULTS.write_text(text)
    with pytest.raises(ConfigurationError, match=r"Line 1 of .* is not a batch's result"):
        ran(jobs(a=""))
    assert RESULTS.read_text() == text


def test_two_batches_cannot_share_a_results_file(no_sandbox, monkeypatch):
    monkeypatch.setattr("sandloop.file_lock._MOMENT", 0)
    with locked(RESULTS.absolute()), pytest.raises(ConfigurationError, match="Another batch"):
        ran(jobs(a=""))


def test_a_report_follows_no_link(no_sandbox):
    Path("junit.xml").symlink_to("../elsewhere")
    with pytest.raises(ConfigurationError, match="through a link"):
        batch(jobs(a=""), junit="junit.xml")


@pytest.fixture
def faults(monkeypatch):
    """Errors for the next attempts to meet."""
    faults, real = [], SingleUseSandbox.run_program

    async def run_program(*arguments, **options):
        if faults:
            raise faults.pop()
        return await real(*arguments, **options)

    monkeypatch.setattr(SingleUseSandbox, "run_program", run_program)
    monkeypatch.setattr(attempts, "_PAUSE", 0)
    return faults


def test_a_lost_sandbox_is_tried_again_but_not_for_ever(faults):
    faults += [SandboxLostError("Evicted.")] * (attempts.MOST_ATTEMPTS + 1)
    result = batch(jobs(a="", b="", c="exit(1)"), jobs=1, results=RESULTS)
    assert [(it.status, it.attempts) for it in result] == [("broken", 5), ("ok", 2), ("error", 1)]
    assert ran(jobs(a="", b="", c="exit(1)")) == ["a"]


def test_a_lost_setup_is_tried_again(faults):
    faults += [SandboxLostError("Evicted.")]
    assert batch([{"id": "a", "command": "cat made"}], setup="touch made").passed == 1


def test_a_batch_stops_when_job_after_job_cannot_be_run(faults):
    faults += [SandboxError("The engine has gone.")] * 20
    with pytest.raises(SandloopError, match=r"10 jobs in a row.*The engine has gone"):
        source = [{"id": n, "code": "", "env": {"A": "a"} if n == 9 else {}} for n in range(20)]
        batch(source, jobs=1, results=RESULTS)
    assert len(ids_on_disk()) == 10


def test_jobs_that_break_their_own_sandboxes_do_not_stop_the_batch(monkeypatch):
    monkeypatch.setattr("sandloop.batches.batching._MOST_BROKEN_IN_A_ROW", 2)
    source = [{"id": n, "code": "", "env": {"PYTHONHOME": "/nowhere"}} for n in range(2)]
    result = batch([*source, *jobs(last="")], jobs=1)
    assert [it.status for it in result] == ["broken", "broken", "ok"]
    assert result[1].notes[-1] == attempts.OWN_FAULT


def test_an_id_cannot_name_a_folder_of_the_project(no_sandbox):
    with pytest.raises(ConfigurationError, match="a folder of its own"):
        batch([{"id": "scripts", "code": "", "expect": ["deploy.sh"]}], out=".")


def test_jobs_overlap_and_cancelling_keeps_what_is_done():
    async def main():
        first = asyncio.Event()

        async def on_result(job):
            first.set()

        source = jobs(slow="import time; time.sleep(50)", quick="")
        running = asyncio.create_task(a_batch(source, jobs=2, results=RESULTS, on_result=on_result))
        await first.wait()
        running.cancel()
        await asyncio.wait([running])

    asyncio.run(main())
    assert ids_on_disk() == ["quick"]


def test_a_task_is_a_job_too():
    model = ScriptedModel(["```python\nopen('n.txt', 'w').write(open('in.txt').read() * 2)\n```"])
    task = {"id": "t", "task": "Double it.", "files": {"in.txt": "7"}, "expect": ["n.txt"]}
    result = batch([task, *jobs(c="")], model=model, out="kept")
    assert [it.status for it in result] == ["verified", "ok"]
    assert result["t"].run and Path("kept/t/n.txt").read_text() == "77"


def test_a_task_with_no_model_stops_the_batch_at_once(no_sandbox):
    with pytest.raises(ConfigurationError, match="No model is configured"):
        batch([*jobs(c=""), {"id": "t", "task": "Count."}])


def test_a_submission_cannot_replace_the_files_that_grade_it():
    for folder in ("starter", ".", "forger"):
        Path(folder, "tests").mkdir(parents=True)
        for name in ("answer", "check", "tests/a"):
            Path(folder, name).write_text(f"{folder} ")
    Path("linker").mkdir()
    Path("linker/tests").symlink_to("elsewhere")
    Path("linker/check/in").mkdir(parents=True)
    given = {"forger": "forger/.", "linker": "linker/.", "meant": "forger/check"}
    command = "cat answer check tests/a"
    source = [{"id": name, "command": command, "files": it} for name, it in given.items()]
    for name in ("check", "tests/a"):
        Path("starter", name).unlink()
    result = batch(source, files=["starter/.", "check", "tests"])
    assert [it.stdout for it in result] == ["forger . . ", "starter . . ", "starter forger . "]
    assert result["forger"].notes == ["Not copied, as --file gives the same name: check, tests/a."]


def test_a_job_whose_files_are_gone_is_run_again():
    source = [{"id": name, "command": "touch made", "expect": "made"} for name in "ab"]
    assert ran(source, out="out") == ["a", "b"]
    Path("out/b/made").unlink()
    assert ran(source, out="out") == ["b"]
    assert Path("out/b/made").exists()


def test_ids_that_would_share_a_folder_are_refused_on_macos(no_sandbox, monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    with pytest.raises(ConfigurationError, match="'Bob' and 'bob' would share a folder"):
        batch(jobs(Bob="", bob=""), out="out")


def test_a_tasks_result_names_the_files_that_were_left_out():
    Path("own").mkdir()
    for name in ("rules", "own/rules"):
        Path(name).write_text(name)
    task = {"id": "t", "task": "Say hello.", "files": "own/."}
    result = batch([task], model=ScriptedModel(["Hello."] * 3), files="rules")
    assert result["t"].notes[1:] == ["Not copied, as --file gives the same name: rules."]
