"""A forked block behaves as `python file.py` does in the same sandbox."""

import re
import shlex
import shutil
from contextlib import contextmanager

import pytest

from sandloop import Sandbox
from tests.sandloop_executor.guest import corpus

PLAIN_PYTHON = [
    *corpus.read("language"),
    *corpus.read("shutdown"),
    *corpus.read("processes"),
    *corpus.ENCODINGS,
]

# Outside the work directory, these two note how a script was started, and print nothing.
WITNESSES = """
mkdir -p /tmp/witnesses && cd /tmp/witnesses
cat > sitecustomize.py <<END
import sys
if sys.argv[0].endswith("_block.py"):
    with open("/tmp/start", "w") as file:
        file.write("fresh")
END
cat > witness.py <<END
import os, sys
if {"pandas", "matplotlib.pyplot"} <= set(sys.modules) and not os.path.exists("/tmp/start"):
    with open("/tmp/start", "w") as file:
        file.write("warm")
END
"""


class Bench:
    def __init__(self, box):
        self.box = box
        box.run(WITNESSES, "sh")
        self._python = shlex.quote(box.run("import sys; print(sys.executable)").stdout.strip())

    def forked(self, code, files=()):
        self._lay_out(dict(files))
        return self._outcome(self.box.run(code))

    def plain(self, code, files=()):
        self._lay_out({**dict(files), "_block.py": code})
        return self._outcome(self.box.run(f'exec {self._python} "$PWD/_block.py"', "sh"))

    def _lay_out(self, files):
        shutil.rmtree(self.box.work_dir)
        for name, text in files.items():
            self.box.put(name, text.encode(errors="surrogatepass"))

    def _outcome(self, result):
        return {
            "start": self.box.run("cat /tmp/start && rm /tmp/start", "sh").stdout or "bare",
            "exit_code": result.exit_code,
            "stdout": re.sub(r"0x[0-9a-f]{6,}", "0x", result.stdout),
            "stderr": re.sub(r"0x[0-9a-f]{6,}", "0x", result.stderr),
            # A DuckDB file holds random bytes. If it was closed, it has no log beside it.
            "files": {name: ".duckdb" in name or self.box.get(name) for name in result.files},
        }


@contextmanager
def bench_on(backend):
    with Sandbox(backend=backend, env={"PYTHONPATH": "/tmp/witnesses"}) as box:
        yield Bench(box)


@pytest.fixture(scope="module")
def native(require):
    with bench_on(require("native")) as bench:
        yield bench


@pytest.fixture(scope="module")
def docker(require):
    with bench_on(require("docker")) as bench:
        yield bench


def each(scripts, starts):
    cases = [
        pytest.param(script, start, id=f"{script.name}, {start}")
        for script in scripts
        for start in ([script.start] if script.start else starts)
    ]
    return pytest.mark.parametrize(("script", "start"), cases)


def compare(bench, script, start):
    plain = bench.plain(script.code_for(start), script.files)
    assert (plain["start"], plain["exit_code"]) == ("fresh", script.exit_code), plain
    if "deallocator <function GzipFile.__del__" in plain["stderr"]:
        pytest.skip("This Python loses the data itself, where a block keeps it.")
    assert bench.forked(script.code_for(start), script.files) == plain | {"start": start}


@each(PLAIN_PYTHON, ["bare", "warm"])
def test_same_as_plain_python(native, script, start):
    compare(native, script, start)


@each([*corpus.read("processes"), *corpus.read("libraries")], ["bare"])
def test_same_as_plain_python_in_the_default_image(docker, script, start):
    compare(docker, script, start)


@pytest.mark.parametrize(
    ("start", "draw"),
    [
        ("bare", "import random; print(random.random())"),
        ("warm", "import random; print(random.random())"),
        ("warm", "import tempfile; print(tempfile.mktemp())"),
        ("warm", "print(numpy.random.rand())"),
        ("warm", "print(numpy.random.default_rng().random())"),
        ("warm", "import pandas; print(list(pandas.Series(range(99)).sample(9)))"),
    ],
)
def test_each_block_has_its_own_random_numbers(native, start, draw):
    outcomes = [native.forked(corpus.Script("", draw).code_for(start)) for _ in range(3)]
    assert {outcome["start"] for outcome in outcomes} == {start}
    assert len({outcome["stdout"] for outcome in outcomes}) == 3


def test_a_block_leaves_nothing_in_the_warm_interpreter(native):
    native.forked("import pandas, witness; pandas.options.display.max_rows = 1")
    outcome = native.forked("import pandas, witness; print(pandas.options.display.max_rows)")
    assert (outcome["start"], outcome["stdout"]) == ("warm", "60\n")


def test_a_matplotlibrc_counts_for_as_long_as_it_is_there(require, tmp_path):
    width = "import matplotlib; print(matplotlib.rcParams['lines.linewidth'])"
    (tmp_path / "matplotlibrc").write_text("lines.linewidth: 7")
    with Sandbox(backend=require("native"), work_dir=tmp_path) as box:
        assert box.run(width).stdout == "7.0\n"
        (tmp_path / "matplotlibrc").unlink()
        assert box.run(width).stdout == "1.5\n"
        box.run("echo lines.linewidth: 9 > ~/.config/matplotlib/matplotlibrc", "sh")
        assert box.run(width).stdout == "9.0\n"


def test_the_guests_own_frames_take_little_of_the_recursion_limit(native):
    deepest = """
def down(depth):
    try:
        return down(depth + 1)
    except RecursionError:
        return depth
print(down(0))
"""
    assert int(native.plain(deepest)["stdout"]) - int(native.forked(deepest)["stdout"]) < 30
