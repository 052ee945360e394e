import json
import os
import pty
import signal
import subprocess
import sys

import psutil
import pytest

NO_CI = dict.fromkeys(("CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD"), "")


@pytest.fixture
def start(tmp_path, require):
    def start(*arguments, env=None, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "sandloop", "exec", *arguments],
            env=os.environ | NO_CI | {"SANDLOOP_BACKEND": require("native")} | (env or {}),
            cwd=tmp_path,
            **pipes | streams,
        )

    return start


@pytest.fixture
def execute(start):
    """The exit code, stdout and stderr."""

    def execute(*arguments, stdin=b"", **options):
        with start(*arguments, **options) as process:
            stdout, stderr = process.communicate(stdin)
        return process.returncode, stdout, stderr

    return execute


def test_arguments_and_bytes_pass_as_they_are(execute, backend):
    words = ["--json", "--", "", "a b", "$HOME;*'\"\\", "é\n\x1b[31m", os.fsdecode(b"\xff")]
    script = 'printf "%s|" "$@"; echo oops >&2; exit 7'
    assert execute("--backend", backend, "--", "sh", "-c", script, "sh", *words) == (
        7,
        os.fsencode("|".join([*words, ""])),
        b"oops\n",
    )


def test_a_file_runs_in_its_place_with_its_arguments(execute, tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/a.py").write_text("import sys; print(sys.argv, repr(sys.stdin.read()))")
    done = execute("tools/a.py", "x", "--file", ".", "--", "--y", stdin=b"for the runner")
    assert done == (0, b"['tools/a.py', 'x', '--y'] ''\n", b"")


def test_stdin_is_the_code_or_is_passed_on_when_asked(execute):
    assert execute("--language", "sh", stdin=b"\xef\xbb\xbfecho hi") == (0, b"hi\n", b"")
    data = bytes(range(256)) * 2000
    assert execute("--stdin", "--", "cat", stdin=data) == (0, data, b"")


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["--timeout", "0.1", "--", "sleep", "60"], 124, b"sandloop: Stopped at the time limit"),
        (["--memory", "64m", "-c", "a = b'x' * 2**28"], 137, b"sandloop: Out of memory"),
        (["-c", "import os; os.kill(os.getpid(), 15)"], 143, b""),
        (["--", "no-such-command"], 127, b"no-such-command: No such file"),
        (["--no-such-flag"], 125, b"sandloop: error: unrecognized"),
        (["pytest"], 125, b"sandloop: error: There is no file pytest"),
        (["-c", "1", "--", "true"], 125, b"sandloop: error: Give one of"),
        ([], 125, b"sandloop: error: There is nothing to run"),
        (["--setup", "exit 3", "-c", "1"], 125, b"sandloop: error: The setup `exit 3` failed"),
    ],
)
def test_exit_codes(execute, arguments, code, said):
    exit_code, stdout, stderr = execute(*arguments)
    assert (exit_code, stdout) == (code, b"") and stderr.startswith(said), stderr


def test_the_work_directory_is_not_reached_through_a_link(execute, tmp_path, tmp_path_factory):
    (tmp_path / "out").symlink_to(tmp_path_factory.mktemp("runner"))
    code, _, said = execute("--work-dir", "out", "--", "true")
    assert code == 125 and b"through a link" in said


def test_json_is_one_object_even_for_a_failure_of_ours(execute, tmp_path):
    code = "print('##[x]'); open('a', 'w')"
    result = json.loads(execute("--json", "--expect", "a", "-c", code, env={"CI": "1"})[1])
    assert (result["status"], result["stdout"], result["files"]) == ("ok", "##[x]\n", ["a"])
    assert (tmp_path / "a").exists()
    exit_code, stdout, _ = execute("--json", "--memory", "lots", "-c", "1")
    assert (exit_code, json.loads(stdout)["status"]) == (125, "broken")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_output_streams_and_a_signal_ends_all_even_if_nobody_reads(start, number):
    with start("--", "sh", "-c", "echo ready; yes") as process:
        assert process.stdout.readline() == b"ready\n"
        inside = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        assert process.wait(30) == 128 + number
        assert process.stderr.read() == b""
    assert inside and not [it for it in inside if it.is_running()]


def test_a_reader_that_leaves_ends_the_program(start):
    with start("--", "yes") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (141, b"")


def test_under_ci_no_token_gets_in_and_no_command_gets_out(execute):
    script = (
        r"env; printf ':'; printf ':error::a\n' >&2; sleep 0.05; printf ':stop::\r##[b]\033[2J'"
    )
    env = {"GITHUB_ACTIONS": "true", "GITHUB_TOKEN": "hunter2", "CI_JOB_TOKEN": "hunter2"}
    code, log, _ = execute("--", "sh", "-c", script, env=env, stderr=subprocess.STDOUT)
    assert code == 0 and b"hunter2" not in log
    assert log.endswith(b"\n:error::a\n\\u003a:stop::\n#\\u0023[b]\n")


def test_a_terminal_gets_no_escapes(execute):
    screen, terminal = pty.openpty()
    execute("-c", r"print('\x1b]0;title\x07\x1b[31mred')", stdout=terminal)
    assert os.read(screen, 100).decode() == "\ufffd]0;title\ufffdred\r\n"
    os.close(screen)
    os.close(terminal)


def test_it_loads_nothing_that_is_slow_to_load(execute):
    _, _, imports = execute("-c", "1", env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition(" ")[2] for line in imports.decode().splitlines()}
    assert "asyncio" in loaded and not loaded & {"typer", "rich", "pydantic", "docker"}


def test_a_shell_script_saved_on_windows_runs_and_stays_as_it_is(execute, tmp_path):
    script = b"\xef\xbb\xbfx=1\r\nif [ $x = 1 ]; then\r\n  echo one\r\nfi\r\n"
    (tmp_path / "a.sh").write_bytes(script)
    assert execute("a.sh", "--work-dir", ".") == (0, b"one\n", b"")
    assert execute("--language", "sh", stdin=script) == (0, b"one\n", b"")
    assert (tmp_path / "a.sh").read_bytes() == script


def test_such_a_script_stays_executable(execute, tmp_path):
    (tmp_path / "a.sh").write_bytes(b'#!/bin/sh\r\n[ "$1" ] && echo again || "./$0" 1\r\n')
    (tmp_path / "a.sh").chmod(0o755)
    assert execute("a.sh") == (0, b"again\n", b"")
