import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from xml.etree import ElementTree

import pytest


@pytest.fixture(autouse=True)
def _native(require, monkeypatch):
    monkeypatch.setenv("SANDLOOP_BACKEND", require("native"))


def write_jobs(folder, **codes):
    lines = (json.dumps({"id": name, "code": code}) for name, code in codes.items())
    (folder / "jobs.jsonl").write_text("\n".join(lines))


def test_exit_codes_and_a_log_that_obeys_no_job(sandloop, tmp_path):
    write_jobs(tmp_path, **{"ok": "", "\n::error::id": "exit('##[error]\\x1b[2J')"})
    failed = sandloop("batch", "jobs.jsonl", "--json", env={"GITLAB_CI": "true"})
    assert (failed.returncode, json.loads(failed.stdout)["passed"]) == (1, 1)
    assert failed.stderr == "✗ \\u003a:error::id: error: #\\u0023[error]\n"
    (tmp_path / "jobs.jsonl").write_text("{}")
    assert sandloop("batch", "jobs.jsonl").returncode == 2


def test_a_batch_that_is_stopped_reports_and_carries_on(sandloop, tmp_path):
    write_jobs(tmp_path, quick="", slow="import time; time.sleep(50)")
    results = tmp_path / "jobs.results.jsonl"
    command = [sys.executable, "-m", "sandloop", "batch", "jobs.jsonl", "--junit", "junit.xml"]
    screen, terminal = pty.openpty()
    env = os.environ | {"CI": "", "GITHUB_ACTIONS": "", "GITLAB_CI": "", "TERM": "xterm"}
    with subprocess.Popen(command, cwd=tmp_path, stderr=terminal, env=env) as process:
        os.close(terminal)
        shown = b""
        while b"1 of 2 done" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGTERM)
        with suppress(OSError):
            while os.read(screen, 4096):
                pass
    os.close(screen)
    assert process.returncode == 143
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("errors")) == ("2", "1")
    write_jobs(tmp_path, quick="", slow="")
    again = sandloop("batch", "jobs.jsonl")
    assert again.returncode == 0 and "1 had been run before" in again.stdout
    assert len(results.read_text().splitlines()) == 2


@pytest.mark.parametrize("to_a_file", [False, True])
def test_under_ci_a_patch_is_printed_exactly_or_not_at_all(tmp_path, to_a_file):
    program = (
        "from sandloop.cli.streams import *; guard_the_log(); "
        r"print_exactly(b'+a\r\n'); print_exactly(b' ::error::\n')"
    )
    with (tmp_path / "patch").open("wb") as file:
        stdout = file if to_a_file else subprocess.PIPE
        done = subprocess.run(
            [sys.executable, "-c", program], stdout=stdout, stderr=subprocess.PIPE
        )
    if to_a_file:
        assert (tmp_path / "patch").read_bytes() == b"+a\r\n ::error::\n"
    else:
        assert done.stdout == b"+a\r\n" and b"Redirect it to a file" in done.stderr


def test_the_commands_are_listed_and_a_slip_is_named(sandloop):
    listing = sandloop("--help")
    assert listing.returncode == 0 and "\n  exec    Run a file" in listing.stdout
    slip = sandloop("bach")
    assert slip.returncode == 2 and "Did you mean 'batch'?" in slip.stderr
