"""Jupyter kernels."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.sandloop_executor.observing import printed, within

pytestmark = pytest.mark.only("kernel")

GONE = "variables and imports are gone"


def test_variables_last_through_errors_and_shell_blocks(box):
    printed(box, "x = 41")
    box.run("1 / 0")
    printed(box, "true", "sh")
    assert printed(box, "print(x + 1)") == "42"


def test_the_last_expression_is_shown(box):
    assert printed(box, "1\n'a' * 2") == "'aa'"
    assert printed(box, "'hidden';") == ""


def test_a_data_frame_is_shown_as_text(box):
    result = box.run("import pandas\npandas.DataFrame({'price': [1.5]})")
    assert (result.output.split(), result.files) == (["price", "0", "1.5"], [])


def test_html_becomes_a_file(box):
    [page] = box.run("from IPython.display import HTML\nHTML('<b>bold</b>')").files
    assert (page[-5:], box.get(page)) == (".html", b"<b>bold</b>")


@pytest.mark.parametrize("magic", ["", "%matplotlib inline"])
@pytest.mark.parametrize("ending", ["", "plt.show()", "plt.gcf()"])
def test_a_figure_becomes_a_file(box, magic, ending):
    result = box.run(f"{magic}\nimport matplotlib.pyplot as plt\nplt.plot([1, 2])\n{ending}")
    assert (result.status, result.stderr) == ("ok", "")
    assert len(result.files) in ((1, 2) if ending == "plt.gcf()" else (1,))
    assert box.get(result.files[0]).startswith(b"\x89PNG")
    assert box.run("pass").files == []


def test_a_figure_from_an_earlier_cell_is_saved_in_the_work_directory(box):
    box.run("import matplotlib.pyplot as plt\nfigure, axes = plt.subplots()")
    [picture] = box.run("import os\nos.chdir('/tmp')\nfigure").files
    box.run("os.chdir(os.environ['SANDLOOP_WORK_DIR'])")
    assert box.get(picture).startswith(b"\x89PNG")


def test_displays_and_their_updates_stay_in_order_with_prints(box):
    code = "it = display(0, display_id=True)\nfor n in range(1, 99, 2): print(n); it.update(n + 1)"
    assert box.run(code).output.split() == list(map(str, range(99)))


@pytest.mark.parametrize(
    ("code", "text"),
    [("len?", "Docstring: Return"), ("JSON({'a': 1})", '{"a": 1}'), ("Latex('$x$')", "$x$")],
)
def test_help_and_rich_text_are_printed(box, code, text):
    assert text in printed(box, f"from IPython.display import JSON, Latex\n{code}")


@pytest.mark.parametrize("code", ["display({'image/png': 'a'}, raw=True)", "exit(1)"])
def test_the_kernel_outlives_a_broken_display_and_an_exit_after_a_reset(box, code):
    printed(box, "%reset -f\nx = 1")
    assert box.run(code).status == "error"
    assert printed(box, "x") == "1"


def test_shell_lines_run_in_order_with_prints(box):
    assert box.run("print(1)\n!echo 2\nprint(3)").output == "1\n2\n3\n"
    assert printed(box, "lines = !echo a; echo b\nlines") == "['a', 'b']"


def test_await_works_at_the_top(box):
    assert printed(box, "import asyncio\nawait asyncio.sleep(0, 'woke')") == "'woke'"


@pytest.mark.parametrize(
    "endless", ["while True: pass", "import asyncio; await asyncio.sleep(600)", "!sleep 600"]
)
def test_a_timeout_keeps_the_variables(box, endless):
    printed(box, "x = 1")
    result = box.run(endless, timeout=0.5)
    assert (result.status, GONE in str(result)) == ("timeout", False)
    assert box.run("print(x)").output == "1\n"


def test_what_a_cell_starts_lives_on(box):
    printed(box, "import subprocess; server = subprocess.Popen(['sleep', '600'])")
    box.run("sleep 600", "sh", timeout=0.1)
    assert printed(box, "print(server.poll()); server.kill()") == "None"


@pytest.mark.parametrize(("code", "exit_code"), [("", 0), ("0", 0), ("'failed'", 1), ("3", 3)])
def test_sys_exit_ends_only_the_cell(box, code, exit_code):
    result = box.run(f"import sys; x = 2; sys.exit({code})")
    assert (result.exit_code, result.output) == (exit_code, "failed\n" if exit_code == 1 else "")
    assert printed(box, "x") == "2"


@pytest.mark.parametrize("leave", ["exit()", "quit()"])
def test_exit_ends_only_the_cell(box, leave):
    assert box.run(f"x = 3; {leave}; x = 4").status == "ok"
    assert printed(box, "import asyncio; await asyncio.sleep(0.2); x") == "3"


def test_a_death_is_noticed_at_once_and_said_once(box):
    printed(box, "x = 1")
    with within(0):
        death = box.run("import os; print('last words'); os._exit(9)")
    assert (death.status, death.exit_code, death.stdout) == ("error", 9, "last words\n")
    assert GONE in str(death)
    assert str(box.run("print(1, 'x' in dir())")) == "1 False"


def test_a_kernel_that_another_block_kills_is_said_to_be_lost(box):
    kernel = printed(box, "import os; os.getpid()")
    assert GONE in str(box.run(f"kill -9 {kernel}", "sh"))
    assert str(box.run("print(1)")) == "1"


def test_a_cell_can_be_cancelled_while_its_kernel_starts(box):
    box.run("import os; os._exit(1)")
    threading.Timer(0.15, box.cancel).start()
    assert box.run("import time; time.sleep(600)").status == "cancelled"
    assert printed(box, "print(1)") == "1"


def test_restart_forgets_variables_and_keeps_files(box):
    printed(box, "x = 1; open('stays', 'w').close()")
    box.restart()
    assert str(box.run("import os; print('x' in dir(), os.path.exists('stays'))")) == "False True"


@pytest.mark.isolating
def test_the_first_output_is_never_lost(new):
    def first_output(_):
        with new() as box:
            return box.run("print('first')").output

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(first_output, range(20))) == ["first\n"] * 20


def test_html_comes_back_beside_an_ordinary_repr(box):
    result = box.run(
        "class A:\n  _repr_html_ = lambda _: '<i>a</i>'\n  __repr__ = lambda _: 'A()'\nA()"
    )
    assert (result.output, box.get(result.files[0])) == ("A()\n", b"<i>a</i>")
