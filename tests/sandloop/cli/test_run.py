import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.rig.model_server import ModelServer, Reply


@pytest.fixture
def flags(require):
    return lambda server: (
        "--model",
        "m",
        "--base-url",
        server.base_url,
        "--backend",
        require("native"),
    )


def test_shows_the_code_its_output_and_the_files(sandloop, flags, tmp_path):
    (tmp_path / "in.txt").write_text("abc")
    code = "print(open('out.txt', 'w').write(open('in.txt').read()), 'copied')"
    with ModelServer([f"Copying.\n```python\n{code}\n```"]) as server:
        done = sandloop(
            "run", "Copy.", "--file=in.txt", "--expect=out.txt", "--work-dir=w", *flags(server)
        )
    assert (done.returncode, done.stderr) == (0, "")
    for shown in ("Copying.", code, "3 copied", "verified", str(tmp_path / "w/out.txt")):
        assert shown in done.stdout


def test_json_is_one_object_with_the_fixed_keys(sandloop, flags):
    reply = "```python\nopen('café', 'w')\n```"
    with ModelServer([reply, "Done."]) as server:
        result = json.loads(sandloop("run", "x", "--json", *flags(server)).stdout)
    keys = ["id", "status", "reason", "answer", "turns", "files", "work_dir", "usage"]
    assert list(result) == keys
    assert (result["status"], result["files"]) == ("finished", ["café"])


def test_sandbox_flags_reach_the_sandbox(sandloop, flags):
    reply = "```python\nimport os, time\nprint(os.environ['A'])\ntime.sleep(60)\n```"
    with ModelServer([reply]) as server:
        done = sandloop("run", "x", "--env=A=b=c", "--timeout=1", "--max-turns=1", *flags(server))
    assert done.returncode == 1
    assert "│ b=c" in done.stdout
    assert "time limit of 1 s" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "env", "code", "remedy"),
    [
        ([], {}, 2, "--model local"),
        (["--model=m", "--base-url={live}"], {"OPENAI_API_KEY": "sk-wrong-one"}, 2, "key"),
        (["--model=m", "--base-url={dead}"], {}, 3, "{dead}"),
        (["--model=local", "--file=nope.csv"], {}, 2, "nope.csv does not exist"),
        (["--model=local", "--expect=../x"], {}, 2, "inside the work directory"),
        (["--model=local", "--memory=lots"], {}, 2, "512m"),
        (["--model=local", "--allow=yahoo"], {}, 2, "yahoo-finance"),
        (["--model=local", "--max-cost=0"], {}, 2, "max_cost"),
        (
            ["--model=m", "--base-url={live}"],
            {"DOCKER_HOST": "unix:///no/such.sock", "SANDLOOP_BACKEND": ""},
            3,
            "unix:///no/such.sock",
        ),
    ],
)
def test_bad_input_gets_one_message(sandloop, require, dead_url, arguments, env, code, remedy):
    with ModelServer(["unused"], api_key="sk-right-one") as server:
        urls = {"live": server.base_url, "dead": dead_url}
        arguments = [argument.format(**urls) for argument in arguments]
        done = sandloop("run", "x", *arguments, env={"SANDLOOP_BACKEND": require("native")} | env)
    assert done.returncode == code
    assert done.stderr.startswith("error: ")
    assert remedy.format(**urls) in done.stderr
    assert "Traceback" not in done.stderr
    assert "sk-wrong-one" not in done.stderr


def test_an_error_is_json_too_when_asked(sandloop):
    done = sandloop("run", "x", "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (2, "failed")


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_the_block_and_keeps_its_files(backend, tmp_path, signum):
    reply = (
        "```python\nimport time\nopen('a', 'w').write('kept')\nprint(6 * 7)\ntime.sleep(60)\n```"
    )
    with ModelServer([reply]) as server:
        command = ["sh", "-c", 'trap "" INT; exec "$@"', "as a script starts a background job"]
        command += [sys.executable, "-u", "-m", "sandloop", "run", "x", "--model=m"]
        command += [
            f"--base-url={server.base_url}",
            f"--backend={backend}",
            f"--work-dir={tmp_path}",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            next(line for line in process.stdout if "│ 42" in line)
            process.send_signal(signum)
            began, rest = time.monotonic(), process.stdout.read()
    assert time.monotonic() - began < 10
    assert (process.returncode, (tmp_path / "a").read_text()) == (130, "kept")
    assert str(tmp_path) in rest


def test_a_terminal_gets_the_reply_as_it_streams_and_no_foreign_escapes(flags):
    hostile = "\x1b]0;owned\x07[blink]"
    code = f"print({hostile!r})"
    replies = [f"{hostile}\n```python\n{code}\n```", Reply("Still thinking", hang=True)]
    screen, (ours, theirs) = b"", pty.openpty()
    with ModelServer(replies) as server:
        command = [sys.executable, "-m", "sandloop", "run", "x", *flags(server)]
        env = os.environ | {"CI": "", "TERM": "xterm", "COLUMNS": "100", "LINES": "40"}
        with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env) as process:
            os.close(theirs)
            with suppress(OSError):
                while b"Still thinking" not in screen:
                    screen += os.read(ours, 65536)
            process.kill()
    os.close(ours)
    assert b"Still thinking" in screen
    assert b"mprint\x1b[" in screen, "the code is highlighted"
    assert screen.count("\ufffd]0;owned\ufffd[blink]".encode()) >= 2
    assert b"\x1b]" not in screen
