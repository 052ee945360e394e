"""Ordinary blocks."""

import os
import shutil

import pytest

from tests.sandloop_executor.observing import printed, within


def test_output_is_kept_by_stream(box, backend):
    result = box.run("import sys; print(6 * 7); print('careful', file=sys.stderr)")
    assert (result.status, result.exit_code, result.notes) == ("ok", 0, [])
    assert (result.stdout, result.stderr) == ("42\n", "careful\n")
    assert sorted(result.output.split()) == ["42", "careful"]
    assert box.backend == backend


def test_an_exception_is_a_result(box):
    result = box.run("print('before')\n1 / 0")
    assert (result.status, result.exit_code, result.stdout) == ("error", 1, "before\n")
    assert "1 / 0" in result.stderr
    assert result.stderr.endswith("ZeroDivisionError: division by zero\n")


def test_a_syntax_error_is_a_result(box):
    result = box.run("def (")
    assert result.status == "error"
    assert "SyntaxError" in result.stderr


def test_a_shell_block_passes_its_exit_code_on(box):
    result = box.run("echo hello | tr a-z A-Z; exit 3", "sh")
    assert (result.status, result.exit_code, result.output) == ("error", 3, "HELLO\n")


def test_javascript_runs_or_the_lack_of_node_is_said(box):
    result = box.run("console.log([1, 2].map(n => n * 21)[1])", "javascript")
    if box.run("command -v node", "sh").status == "ok":
        assert (result.status, result.output) == ("ok", "42\n")
        assert "JavaScript" in box.describe()
    else:
        assert (result.exit_code, "node: not found" in result.stderr) == (127, True)
        assert "JavaScript" not in box.describe()


def test_asking_for_input_fails_at_once(box):
    with within(0):
        result = box.run("input('City? ')")
    assert result.status == "error"
    assert "Nobody can type" in str(result)
    assert printed(box, "cat; echo closed", "sh") == "closed"


def test_a_shown_figure_becomes_a_file(box):
    result = box.run("import matplotlib.pyplot as plt\nplt.plot([1]); plt.show(); print('after')")
    assert (result.status, result.stdout) == ("ok", "after\n")
    [figure] = result.files
    assert box.get(figure).startswith(b"\x89PNG")


def test_bytes_that_are_not_utf8_are_replaced(box):
    result = box.run(r"import os; size = os.write(1, b'a\xffb \xe2\x82')")
    assert (result.status, result.output, result.stdout) == ("ok", "a\ufffdb \ufffd", result.output)


def test_a_segmentation_fault_is_named_and_leaves_no_core(box):
    result = box.run("import os; os.kill(os.getpid(), 11)")
    assert (result.status, result.exit_code, result.files) == ("error", 139, [])
    assert "segmentation fault" in str(result)
    assert printed(box, "ulimit -Hc", "sh") == "0"


def test_files_go_in_and_out(box):
    box.put("in/numbers.txt", b"1 2 3")
    result = box.run(
        "print(open('in/numbers.txt').read()[::-1], end='', file=open('out.txt', 'w'))"
    )
    assert result.files == ["out.txt"]
    assert box.get("out.txt") == (box.work_dir / "out.txt").read_bytes() == b"3 2 1"


@pytest.mark.only("script")
def test_the_caller_can_delete_what_the_code_made(new):
    box = new()
    printed(box, "mkdir -p made/deep && echo 1 > made/deep/file && chmod -R a-w made", "sh")
    assert (box.work_dir / "made/deep/file").stat().st_uid == os.geteuid()
    shutil.rmtree(box.work_dir / "made")


def test_variables_reach_blocks_and_the_interpreter_itself(new):
    box = new(env={"MODE": "two words=é", "TZ": "XYZ-9", "PYTHONPATH": "library"})
    box.put("library/greeting.py", "WORD = 'hello'")
    code = "import greeting, os, time; print(greeting.WORD, os.environ['MODE'], time.tzname[0])"
    assert printed(box, code) == "hello two words=é XYZ"
    assert printed(box, 'python3 -c "import greeting"; echo $?, $MODE', "sh") == "0, two words=é"


@pytest.mark.only("script")
def test_a_script_starts_fresh_and_ends_its_children(box):
    child = printed(box, "import subprocess; x = subprocess.Popen(['sleep', '600']); print(x.pid)")
    assert "NameError" in box.run("x").stderr
    assert box.run(f"kill -0 {child}", "sh").exit_code == 1


@pytest.mark.only("script")
def test_a_new_work_directory_stays_only_if_it_holds_results(new):
    idle, busy = new(), new()
    idle.put("input.txt", "unused")
    printed(busy, "echo 1 > result.txt", "sh")
    idle.close()
    busy.close()
    assert not idle.work_dir.exists()
    assert [path.name for path in busy.work_dir.iterdir()] == ["result.txt"]


def test_the_machine_knows_its_own_names(box):
    code = (
        "import socket as s\nprint(s.gethostbyname('localhost'), s.gethostbyname(s.gethostname()))"
    )
    assert box.run(code).output == "127.0.0.1 127.0.0.1\n"


@pytest.mark.parametrize(("value", "code"), [("None", 0), ("False", 0), ("3", 3), ("'3'", 1)])
def test_an_exit_gives_its_code(box, value, code):
    assert box.run(f"raise SystemExit({value})").exit_code == code


def test_naming_a_limit_is_not_reaching_it(box):
    assert box.run("raise SystemExit('FAILED test_MemoryError')").status == "error"


def test_a_shown_figure_comes_back_though_its_saved_copy_is_gone(box):
    code = "import os, pylab as p\np.plot([1, 2])\np.savefig('t.png')\nos.remove('t.png')\np.show()"
    assert [name[:7] for name in box.run(code).files] == ["figure-"]
