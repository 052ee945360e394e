import gzip
import io
import json
import tarfile
import zipfile
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from sandloop import ConfigurationError, ScriptedModel, replay
from sandloop.replaying.undated import essence
from tests.rig.model_server import ModelServer
from tests.sandloop.runs.scripts import fenced, python, store_run

SUM = "n = sum(map(int, open('in.txt')))\nprint(n)\nopen('sum.txt', 'w').write(str(n))"
POST = """\
import os, urllib.request
os.environ['no_proxy'] = ''  # Loopback would otherwise mean the sandbox's own.
print(urllib.request.urlopen({url!r}, b'{{"model": "m", "messages": []}}').status)"""
ARCHIVE = """\
import gzip, random
with gzip.GzipFile('out.gz', 'wb', mtime=random.getrandbits(31)) as file:
    file.write(open('in.txt', 'rb').read())"""


@pytest.fixture(autouse=True)
def source(home):
    Path("in.txt").write_text("1\n2\n")
    return Path("in.txt")


def found(result):
    return [(it.kind, it.block) for it in result.differences]


def replay_command(*arguments):
    with python("-m", "sandloop", "replay", *arguments) as process:
        shown = process.stdout.read()
    return process.returncode, shown


def test_results_hold_until_an_input_changes_or_goes(record, source, home):
    run = record(fenced(SUM), files=[source], expect=["sum.txt"], check=["grep -x 3 sum.txt"])
    written = (run.work_dir / "sum.txt").stat().st_mtime_ns
    code, shown = replay_command("last")
    assert (code, shown.startswith("holds: 1 block gave")) == (0, True)
    assert list((home / "work").iterdir()) == [run.work_dir]

    source.write_text("5\n")
    code, shown = replay_command(run.id[:6], "--json")
    changed = json.loads(shown)
    assert (code, changed["holds"], changed["inputs"]) == (1, False, {"in.txt": "changed"})
    assert [it["kind"] for it in changed["differences"]] == ["stdout", "file", "check"]
    assert changed["differences"][0]["detail"] == "line 1 of its output is '5', not '3'."
    assert Path(changed["work_dir"], "sum.txt").read_text() == "5"

    source.unlink()
    gone = replay("last")
    assert (gone.inputs, found(gone)[:2]) == ({"in.txt": "gone"}, [("status", 1), ("expect", None)])
    assert "FileNotFoundError" in gone.differences[0].detail
    assert (run.work_dir / "sum.txt").stat().st_mtime_ns == written


def test_what_a_failed_attempt_left_behind_is_there_again(record):
    failing = "x = 6\nopen('y', 'w').write('7')\n1 / 0"
    record(fenced(failing), fenced("print(x * int(open('y').read()), object())"), "42", kernel=True)
    result = replay("last")
    assert (result.holds, result.blocks, result.work_dir) == (True, 2, None)


def test_a_host_that_the_user_allowed_is_allowed_from_the_same_block_on(record):
    with ModelServer(["Hello."]) as server:
        code = POST.format(url=f"{server.base_url}/chat/completions")
        record(fenced(code), "Done.", input_func=lambda question: "y")
        result = replay("last")
    assert (result.holds, result.blocks, len(server.requests)) == (True, 2, 2)


def test_a_named_work_directory_gives_its_inputs_and_not_its_results(record, source):
    Path("out").mkdir()
    code = (
        "import os\nprint(sorted(os.listdir()), os.listdir('out'))\nopen('out/a', 'a').write('a')"
    )
    record(fenced(code), "Done.", work_dir=".")
    Path("later.txt").touch()
    result = replay("last")
    assert (result.holds, result.inputs, Path("out/a").read_text()) == (True, {}, "a")


def test_an_input_that_the_run_overwrote_is_named(record, source):
    record(fenced("open('in.txt', 'a').write('3\\n')"), "Done.", work_dir=".", files=[source])
    result = replay("last")
    assert (result.inputs, found(result)) == ({"in.txt": "overwritten"}, [("file", 1)])
    assert source.read_text() == "1\n2\n3\n"


def test_a_follow_up_gets_its_own_inputs_at_its_own_time(record, source):
    Path("data").mkdir()
    Path("data/a").touch()
    first = record(fenced("ls -R; touch made", language="sh"), "Done.", files=["data"])
    first.ask("Sum.", files=[source], expect=["sum.txt"], model=ScriptedModel([fenced(SUM)]))
    assert replay("last").holds
    Path("data/b").touch()
    result = replay("last")
    assert (result.inputs, found(result)) == ({"data/b": "new"}, [("stdout", 1)])


def test_a_timestamp_is_no_difference_but_content_is(record, source):
    run = record(fenced(ARCHIVE), files=[source], expect=["out.gz"])
    assert replay("last").holds
    source.write_text("9\n")
    assert [str(it) for it in replay("last").differences] == ["block 1: out.gz differs."]
    (run.work_dir / "out.gz").unlink()
    assert "the original is gone" in replay("last").differences[0].detail


def made(kind, value, year, monkeypatch):
    file = io.BytesIO()
    if kind == "xlsx":
        with zipfile.ZipFile(file, "w") as book:
            core = f'<cp:coreProperties><dcterms:created a="b">{year}</dcterms:created>'
            book.writestr(zipfile.ZipInfo("docProps/core.xml", (year, 1, 1, 0, 0, 0)), core)
            book.writestr("xl/worksheets/sheet1.xml", f"<v>{value}</v>")
    elif kind == "tgz":
        with tarfile.open(fileobj=file, mode="w") as tar:
            member = tarfile.TarInfo("a")
            member.mtime, member.size = year, 1
            tar.addfile(member, io.BytesIO(bytes([value])))
        return gzip.compress(file.getvalue(), mtime=year)
    else:
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(year * 100_000))
        figure = Figure()
        axes = figure.add_subplot(xticks=[], yticks=[])
        axes.imshow([[0, 1], [2, 3]])
        axes.scatter([0, 1], [0, value / 2], s=[9, 20])
        axes.plot([0, 1], "o")
        figure.savefig(file, format=kind)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["xlsx", "tgz", "pdf", "svg", "eps"])
def test_dated_formats_are_compared_by_content(kind, monkeypatch):
    first, later, other = (made(kind, *it, monkeypatch) for it in [(1, 2001), (1, 2002), (2, 2001)])
    assert first != later
    assert essence(first) == essence(later) != essence(other)


def test_what_cannot_be_replayed_says_why(record):
    store_run("fixed", kind="fix")
    store_run("talked")
    printing = fenced("import os\nprint(os.environ.get('A'))")
    on_host = record(printing, "Done.", backend="host", env={"A": "1"}).id
    for run, options, reason in [
        ("fixed", {}, "sandloop fix"),
        ("talked", {}, "ran no code"),
        (on_host, {"work_dir": "."}, "new folder"),
        (on_host, {}, "--env"),
        (on_host, {"env": {"A": "1"}}, "--backend"),
    ]:
        with pytest.raises(ConfigurationError, match=reason):
            replay(run, **options)
    assert replay(on_host, env={"A": "1"}, backend="host").holds
    assert replay_command("talked") == (2, "")
