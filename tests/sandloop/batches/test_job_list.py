import json
import sqlite3
import tracemalloc
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop import ConfigurationError, batch
from sandloop.batches.job_list import JobList
from sandloop.batches.jobs import Job
from sandloop.batches.lines import parsed
from sandloop.programs import Inputs, Stage
from sandloop_executor.progress import ignore_progress

STAGE = Stage(Inputs(), {}, ignore_progress)
TWO = '{"id": "é", "code": "a\u2028b"}\n{"id": 2, "command": ["ls"], "task": null}\n'


def digests_of(data):
    Path("jobs.jsonl").write_bytes(data)
    with closing(JobList("jobs.jsonl", STAGE, [])) as jobs:
        jobs.load(lambda job: "")
        return jobs.digests


@pytest.mark.parametrize(
    "data",
    [
        TWO.encode("utf-8-sig"),
        TWO.encode("utf-16"),
        TWO.replace("\n", "\r\n").encode(),
        TWO.replace("\n", "\r").encode(),
        ("\n \n" + TWO.replace("\n", " \n\n\ufeff")).encode(),
        TWO.strip().encode(),
    ],
)
def test_files_as_people_save_them(data):
    assert digests_of(data) == digests_of(TWO.encode())


def test_every_bad_line_is_named_before_anything_runs(no_sandbox, monkeypatch):
    monkeypatch.setattr("sandloop.batches.job_list._PROBLEMS_SHOWN", 100)
    Path("../secret").touch()
    Path(".env").touch()
    Path("link").symlink_to("../secret")
    lines = {
        b'{"id": 1, "code": ""}': None,
        b"": None,
        b'{"id": "1", "code": ""}': "taken by line 1",
        b'{"id": "a", "code": "': "not JSON",
        b'{"id": "\xe9", "code": ""}': "not UTF-8",
        b'[{"id": "b", "code": ""}]': "no list",
        b'{"code": ""}': "no `id`",
        b'{"id": "c", "code": "", "task": "x"}': "exactly one of",
        b'{"id": "d", "code": "", "timout": 1}': "Did you mean 'timeout'",
        b'{"id": "e", "code": "", "timeout": "1"}': "a number of seconds",
        b'{"id": "f", "code": "", "language": "c"}': "no language 'c'",
        b'{"id": "g", "code": "", "backend": "host"}': "cannot set `backend`",
        b'{"id": "h", "code": "", "memory": "9g"}': "above the batch's 4 GiB",
        b'{"id": "i", "code": "", "files": ["../secret"]}': "may not name",
        b'{"id": "j", "code": "", "files": [".env"]}': "may not name",
        b'{"id": "k", "code": "", "files": ["link"]}': "through a link",
        b'{"id": "l", "code": "", "files": {"../a": ""}}': "not a path inside",
        b'{"id": "m", "code": "", "code": ""}': "given twice",
        b'{"id": "n", "code": "", "check": ["true"]}': "belongs to a job with `task`",
        b'{"id": "o", "task": " "}': "task is empty",
        b'{"meta": ' + b"[" * 100_000: "nested too deeply",
        b'{"id": "p", "code": "", "meta": ' + b"[" * 101 + b"]" * 101 + b"}": "at most 100 deep",
        b'{"id": "q", "code": "", "expect": [".git/config"]}': "git would obey",
    }
    Path("jobs.jsonl").write_bytes(b"\n".join(lines))
    with pytest.raises(ConfigurationError) as raised:
        batch("jobs.jsonl", results="results.jsonl")
    heading, *said = str(raised.value).splitlines()
    assert heading == "jobs.jsonl has 21 bad lines, so nothing was run:"
    expected = [(number, why) for number, why in enumerate(lines.values(), 1) if why]
    for line, (number, why) in zip(said, expected, strict=True):
        assert line.startswith(f"  line {number}: ") and why in line
    assert not Path("results.jsonl").exists()


def test_jobs_may_come_from_what_is_tied_to_a_thread():
    with closing(sqlite3.connect(":memory:")) as database:
        rows = database.execute("SELECT 'a', ''")
        assert batch({"id": id, "code": code} for id, code in rows).passed == 1


def test_an_empty_batch_does_not_pass():
    with pytest.raises(ConfigurationError, match="holds no jobs"):
        batch([])


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a./\0\ud800", max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("a=", max_size=1), inner),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(list(Job.model_fields)), values, max_size=3))
def test_any_line_is_a_job_or_a_refusal(fields):
    with suppress(ConfigurationError):
        job = Job.of(parsed(json.dumps({"id": "a", "code": ""} | fields)), STAGE.settings)
        assert str(job.id).strip()


def test_jobs_wait_on_disk():
    with closing(JobList(({"id": n, "code": "#" * 20_000} for n in range(500)), STAGE, [])) as it:
        tracemalloc.start()
        it.load(lambda job: "")
        assert sum(1 for _ in it.without({"0"})) == 499
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 2**20
