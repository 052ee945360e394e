"""Runs over HTTP: starting, following, steering, and reading them afterwards."""

import json
import tracemalloc
from contextlib import asynccontextmanager
from itertools import islice

import pytest

from sandloop import ScriptedModel, solve
from sandloop.models import OpenAIChatCompletionClient
from sandloop.store import RunStore
from tests.rig.model_server import Reply, Response
from tests.sandloop.service.conftest import KEY
from tests.sandloop.service.serving import SMALL, fenced, refusal, served, until

WRITES = fenced("open('out.txt', 'w').write('42')")


@pytest.fixture(scope="module")
def api(model):
    with served(SMALL | {"model": "m", "base_url": model.base_url}, max_runs=1) as client:
        yield client


def stored(events):
    return [event for event in events if "." not in event.id]


def test_a_run_with_uploads_and_a_follow_up(api, model, home):
    model.will(fenced("open('sum.txt', 'w').write(open('a.txt').read() + open('d/b.txt').read())"))
    files = [("files", ("a.txt", b"1")), ("files", ("d/b.txt", b"2"))]
    form = {"task": "Join\r\nthem.", "expect": ["sum.txt"], "max_turns": "2", "approve": "false"}
    run = api.ok("POST", "runs", data=form, files=files)["id"]
    state = api.ended(run)
    assert (state["status"], state["files"], state["turns"]) == ("verified", ["sum.txt"], 1)
    assert api.get(f"/v1/runs/{run}/files/sum.txt").text == "12"
    listed = [it["path"] for it in api.ok("GET", f"runs/{run}/files")["files"]]
    assert listed == ["a.txt", "sum.txt", "d/b.txt"]
    anew = api.post(f"/v1/runs/{run}/resume", data={"task": "x"}, files={"files": ("a.txt", b"3")})
    assert refusal(anew)[2] == "This run has a file named 'a.txt' already. Rename the upload."

    model.will(fenced("print(open('sum.txt').read())"), "It is 12.")
    api.ok("POST", f"runs/{run}/resume", {"task": "What is in it?"})
    assert api.ended(run)["answer"] == "It is 12."
    assert r"Join\nthem." in str(model.requests[-1])
    (summary,) = api.ok("GET", "runs?limit=1")["runs"]
    assert (summary["id"], summary["task"], summary["turns"]) == (run, "Join\nthem.", 3)
    for ending, sign in {"html": "<!doctype", "ipynb": '"cells"', "py": "sum.txt"}.items():
        assert sign in api.get(f"/v1/runs/{run}/export", params={"format": ending}).text
    assert KEY not in str(list(api.events(run)))
    assert api.metric('sandloop_runs_total{status="verified"}') == 1

    api.ok("DELETE", f"runs/{run}")
    assert refusal(api.get(f"/v1/runs/{run}"))[0] == 404
    assert not [*home.glob("runs/*"), *home.glob("work/*")]


@pytest.mark.parametrize("names", [["../a"], ["/a"], ["a", "a"], ["a", "a/b"], ["x" * 300]])
def test_an_upload_with_a_bad_name_starts_nothing(api, home, names):
    before = set(home.glob("runs/*"))
    files = [("files", (name, b"x")) for name in names]
    assert refusal(api.post("/v1/runs", data={"task": "x"}, files=files))[:2] == (422, "invalid")
    assert (set(home.glob("runs/*")), api.used("runs")) == (before, 0)


def test_the_stream_resumes_from_any_event(api, model):
    model.will(WRITES, Reply("One two three.", hang=True))
    run, seen = api.start(), []
    for event in api.events(run):
        seen.append(event)
        if event.data.get("content") == "three.":
            break
    for n, event in enumerate(seen[:-1], 1):
        assert list(islice(api.events(run, event.id), len(seen) - n)) == seen[n:]

    assert api.post("/v1/runs", json={"task": "One too many."}).status_code == 429
    assert api.delete(f"/v1/runs/{run}").status_code == 409
    state = api.ok("POST", f"runs/{run}/cancel")
    assert (state["status"], state["reason"]) == ("interrupted", "Stopped on request.")
    whole = list(api.events(run))
    assert whole[:-1] == stored(seen)
    assert [it.id for it in whole] == [str(n + 1) for n in range(len(whole))]
    assert list(api.events(run, seen[-1].id)) == whole[-1:]
    with RunStore() as store:
        assert [it.data for it in whole] == store.events(run)
    for wrong in ("999", "-1", "1.2.3"):
        assert (
            api.get(f"/v1/runs/{run}/events", headers={"Last-Event-ID": wrong}).status_code == 422
        )

    model.will("Done.")
    api.ok("POST", f"runs/{run}/resume")
    assert api.ended(run)["answer"] == "Done."
    until(lambda: api.used("streams") == 0)


def test_an_approval_is_for_the_block_that_was_shown(api, model):
    model.will(fenced("print(1)"), WRITES)
    run = api.start(approve=True, expect=["out.txt"])
    first = api.wait_for(run, "InputRequestedEvent").id
    state = api.ok("GET", f"runs/{run}")
    assert (state["status"], state["question"]["block"]["code"]) == ("waiting", "print(1)\n")
    assert api.ok("GET", "runs?limit=1")["runs"][0]["status"] == "waiting"
    api.ok("POST", f"runs/{run}/input", {"text": "Write the file.", "question": int(first)})
    api.wait_for(run, "InputRequestedEvent", after=first)
    late = api.post(f"/v1/runs/{run}/input", json={"text": "yes", "question": int(first)})
    assert refusal(late)[:2] == (409, "conflict")
    api.ok("POST", f"runs/{run}/input", {"text": "yes"})
    assert api.ended(run)["status"] == "verified"
    assert "/resume" in refusal(api.post(f"/v1/runs/{run}/input", json={"text": "yes"}))[2]


def test_no_answer_can_widen_the_sandbox(api, model):
    model.will(fenced("import a_package_that_is_missing"))
    run = api.start(max_turns=1)
    assert all(event.type != "InputRequestedEvent" for event in api.events(run))
    assert api.ok("GET", f"runs/{run}")["status"] == "failed"


def test_a_question_that_nobody_answers_gives_its_place_up(model):
    model.will(WRITES)
    with served(SMALL | {"model": "m", "base_url": model.base_url}, idle=0.05) as api:
        state = api.ended(api.start(approve=True))
    assert (state["status"], state["reason"]) == ("interrupted", "Nobody answered within 0.05 s.")


def test_a_model_that_fails_leaves_the_cause_and_a_run_to_resume(api, model):
    model.will(Response.error(401, f"The key {KEY} has expired."))
    state = api.ended(api.start())
    assert state["status"] == "interrupted"
    assert "key" in state["reason"] and KEY not in state["reason"]


def test_a_reader_that_stalls_holds_nobody_up(api, model):
    floods = "\n".join([fenced("print('x' * 500_000)")] * 6)
    model.will(floods, "Done.")
    run = api.start()
    with api.half_sent("GET", f"/v1/runs/{run}/events"):
        assert api.ended(run)["status"] == "finished"
        until(lambda: api.used("streams") == 1)
    until(lambda: api.used("streams") == 0)


def test_a_run_in_the_users_own_folder_gives_only_what_it_wrote(api, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    writer = ScriptedModel([WRITES])
    run = solve("Write.", model=writer, expect=["out.txt"], work_dir=tmp_path, **SMALL).id
    assert api.ok("GET", f"runs/{run}/files")["files"] == [{"path": "out.txt", "size": 2}]
    assert api.get(f"/v1/runs/{run}/files/private.txt").status_code == 404
    assert refusal(api.post(f"/v1/runs/{run}/resume", json={"task": "x"}))[1] == "too_wide"


def test_a_follow_up_reads_no_input_from_the_users_folders(api, model, tmp_path):
    (given := tmp_path / "given.txt").write_text("as it was given")
    kept, gone = (
        solve("Look.", model=ScriptedModel([reply, "Done."]), files=[given], **SMALL).id
        for reply in (WRITES, fenced("print(1)"))  # A work directory with no results is removed.
    )
    given.write_text("private")
    assert refusal(api.post(f"/v1/runs/{gone}/resume", json={"task": "x"}))[1] == "too_wide"
    model.will(WRITES)
    api.ok("POST", f"runs/{kept}/resume", {"task": "Again.", "expect": ["out.txt"]})
    api.ended(kept)
    assert api.get(f"/v1/runs/{kept}/files/given.txt").text == "as it was given"


def test_a_follow_up_gets_its_uploads_back_in_a_new_work_directory(api, model):
    model.will(fenced("print(1)"), "Done.", fenced("print(open('a.txt').read() * 2)"), "Done.")
    run = api.ok("POST", "runs", data={"task": "Look."}, files={"files": ("a.txt", b"ab")})["id"]
    api.ended(run)
    assert api.ok("GET", f"runs/{run}/files")["files"] == []
    for name, status in [("a.txt", 409), ("b.txt", 200)]:
        upload = {"data": {"task": "Again."}, "files": {"files": (name, b"c")}}
        assert api.post(f"/v1/runs/{run}/resume", **upload).status_code == status
    api.ended(run)
    assert "abab" in str(model.requests[-1])


def test_the_state_and_files_of_a_run_are_read_without_its_output(api, model):
    model.will(WRITES)
    state = api.ended(run := api.start(expect=["out.txt"]))
    with RunStore() as store:
        (ran,) = (it for it in store.events(run) if it["type"] == "CodeExecutionEvent")
        flood = dict.fromkeys(("output", "stdout", "stderr"), "x" * 2**20)
        large = ran | {"result": ran["result"] | flood, "pictures": {"a.png": "x" * 2**20}}
        store.append(run, large, large)
    tracemalloc.start()
    try:
        assert api.ok("GET", f"runs/{run}") == state
        assert api.ok("GET", f"runs/{run}/files")["files"] == [{"path": "out.txt", "size": 2}]
        assert api.get(f"/v1/runs/{run}/files/out.txt").text == "42"
        assert tracemalloc.get_traced_memory()[1] < 2**21
    finally:
        tracemalloc.stop()


def test_runs_share_one_server_of_a_local_model(model, monkeypatch):
    starts = []

    @asynccontextmanager
    async def serve(choice, on_progress):
        starts.append(choice.model)
        yield OpenAIChatCompletionClient(choice.model, base_url=model.base_url, api_key=KEY)

    monkeypatch.setattr("sandloop.models.local.open_local_model", serve)
    model.will("One.", "One.")
    with served(SMALL | {"model": "local:for/runs"}) as api:
        runs = [api.start(max_turns=1) for _ in range(2)]
        assert [api.ended(run)["turns"] for run in runs] == [1, 1]
    assert starts == ["for/runs"]


def test_a_follow_up_brings_a_run_from_the_host_into_the_servers_sandbox(api, model):
    run = solve("Say hello.", model=ScriptedModel(["Hello."]), backend="host").id
    model.will("Again.")
    api.ok("POST", f"runs/{run}/resume", {"task": "Once more."})
    starts = [it.data for it in api.events(run) if it.type == "RunStartedEvent"]
    assert [(it["backend"], it["model"]) for it in starts] == [
        ("host", "scripted"),
        ("native", "m"),
    ]


def test_a_run_of_another_process_can_be_followed(api):
    run = solve("Say hello.", model=ScriptedModel(["Hello."]), **SMALL).id
    with RunStore() as store:
        with store.holding(run):
            events = api.events(run, str(store.count(run) - 1))
            assert next(events).type == "RunEndedEvent"
            store.append(run, {"type": "NoticeEvent", "source": "sandloop", "content": "Late."})
        assert [it.data["content"] for it in events] == ["Late."]


def test_a_form_is_checked_as_json_is(api):
    files = {"files": ("a", b"")}
    for form, cause in [
        ({"task": " "}, "The task is empty"),
        ({"task": ["a", "b"]}, "more than once"),
        ({"task": "a", "work_dir": "/"}, "`work_dir` is not a field"),
        ({"task": "a", "files": "/etc/hostname"}, "Uploads go in `files`"),
        ({"task": "a", "team": json.dumps({})[:1]}, "not valid JSON"),
    ]:
        assert cause in refusal(api.post("/v1/runs", data=form, files=files))[2]
