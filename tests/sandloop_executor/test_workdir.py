"""The work directory of a real sandbox."""

import os
import shutil
import stat
import time
import tracemalloc
import types

import pytest

from sandloop import ConfigurationError, Sandbox
from sandloop_executor import workdir
from sandloop_executor.guest import tree
from sandloop_executor.options import MIB
from tests.sandloop_executor.folders import lay_out, snapshot

LIST = "find . -type f | LC_ALL=C sort | cut -c3-"


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def box(require, work):
    """The sync is the same on every backend, so most tests take the quickest."""
    with Sandbox(backend=require("native"), work_dir=work) as box:
        yield box


def sh(box, command, **options):
    return box.run(command, "sh", **options)


def sh_while(box, command, interfere):
    """Run `command`, and call `interfere` on the host before its files come out."""
    return sh(box, f"{command}; echo; sleep 60", on_output=lambda _: (interfere(), box.cancel()))


def test_a_folder_that_a_block_locked_still_follows_the_host(box, work):
    sh(box, "mkdir -p m/d; touch m/d/f; chmod -R a-w m")
    shutil.rmtree(work / "m")
    assert (sh(box, "ls").output, list(work.iterdir())) == ("", [])


def test_only_changes_cross(backend, work):
    lay_out(work, {"same": "1", "changed": "1"})
    with Sandbox(backend=backend, work_dir=work) as box:
        first = sh(box, "stat -c %i,%z same; echo made > made")
        stamps = [(work / name).stat().st_ctime_ns for name in ("same", "made")]
        (work / "changed").write_text("2")
        second = sh(box, "stat -c %i,%z same; cat changed")
    assert (first.files, second.files, second.output) == (["made"], [], first.output + "2")
    assert stamps == [(work / name).stat().st_ctime_ns for name in ("same", "made")]
    assert (work / "made").stat().st_uid == os.getuid()


def test_quick_rewrites_of_the_same_size_cross_both_ways(box, work):
    for number in range(100, 160):
        (work / "in").write_text(str(number))
        box.run("open('out', 'w').write(open('in').read())")
        assert (work / "out").read_text() == str(number)


@pytest.mark.parametrize("size", [1, 3 * MIB])
def test_a_rewrite_is_seen_while_the_clock_stands_still(size, work, monkeypatch):
    (work / "a").write_bytes(bytes(size))
    status, records = (work / "a").stat(), tree.Tree(str(work))
    monkeypatch.setattr(tree, "time", types.SimpleNamespace(time_ns=lambda: status.st_ctime_ns))
    records.record("a", status)
    assert records.is_unchanged("a", status)
    (work / "a").write_bytes(bytes(size - 1) + b"!")
    assert not records.is_unchanged("a", status)


def test_links_special_files_and_setuid_bits_do_not_come_out(box, work):
    result = sh(box, "ln -s /tmp link; mkfifo pipe; echo > tool; chmod 6777 tool; echo > plain")
    assert sorted(os.listdir(work)) == result.files == ["plain", "tool"]
    assert "a link or a special file" in result.notes[0]
    assert (work / "tool").stat().st_mode & (stat.S_ISUID | stat.S_ISGID | 0o100) == 0o100
    assert not (work / "plain").stat().st_mode & 0o111


def test_links_and_special_files_do_not_go_in(box, work):
    lay_out(work.parent, {"outside/secret": "1"})
    (work / "folder").symlink_to(work.parent / "outside")
    os.mkfifo(work / "pipe")
    result = sh(box, "ls -A")
    assert result.output == ""
    assert "folder" in result.notes[0] and "pipe" in result.notes[0]
    with pytest.raises(FileNotFoundError):
        box.get("folder/secret")
    with pytest.raises(ConfigurationError, match="is a link"):
        box.put("folder/new", b"")


def test_a_file_keeps_its_permissions(box, work):
    lay_out(work, {"private": "1", "tool": "#!/bin/sh\necho ran", "locked": "1"})
    for name, mode in ("private", 0o600), ("tool", 0o755), ("locked", 0o444):
        (work / name).chmod(mode)
    result = sh(box, "./tool; echo 2 | tee private > locked")
    assert (result.output, result.files) == ("ran\n", ["locked.sandbox-1", "private"])
    assert stat.S_IMODE((work / "private").stat().st_mode) == 0o600


def test_hard_links_come_out_as_separate_files(box, work):
    assert sh(box, "echo 1 > a; ln a b").files == ["a", "b"]
    assert not (work / "a").samefile(work / "b")
    assert sh(box, "echo 2 >> a").files == ["a", "b"]


def test_holes_and_hard_links_cannot_pass_the_quota(require, work):
    with Sandbox(backend=require("native"), work_dir=work, memory="128m") as box:
        assert sh(box, "truncate -s 1T huge; echo > small").files == ["small"]
        assert sh(box, "truncate -s 30M a").files == ["a"]
        for command in ("ln a b", "truncate -s 30M c", "truncate -s 30M d"):
            result = sh(box, command)
            assert result.status == "ok"
            assert "larger than the work directory" in result.notes[0]
        assert sum(path.stat().st_size for path in work.iterdir()) <= box.settings.quota


def test_only_what_the_sandbox_made_is_deleted(box, work):
    lay_out(work, {"mine/a": "1", "edited": "1"})
    sh(box, "mkdir made; echo 1 | tee made/a mine/b adopted; echo 2 > edited")
    (work / "adopted").write_text("3")
    result = sh(box, "rm -r *")
    assert snapshot(work) == {"mine": None, "mine/a": "1", "edited": "2\n", "adopted": "3"}
    assert result.notes == ["Not deleted, as the sandbox did not make it: mine/a, edited, adopted."]
    assert sh(box, LIST).output.split() == ["adopted", "edited", "mine/a"]


def test_what_the_caller_deletes_goes_inside_too(box, work):
    sh(box, "mkdir -p a/.git; touch a/b c")
    for remove, name in (os.unlink, "c"), (os.unlink, "a/b"), (os.rmdir, "a"):
        remove(work / name)
    assert (sh(box, "ls").output, os.listdir(work)) == ("", [])


def test_a_file_that_both_sides_changed_is_kept_in_both_versions(box, work):
    lay_out(work, {"a.txt": "old"})
    result = sh_while(box, "printf box > a.txt", lambda: (work / "a.txt").write_text("you"))
    assert snapshot(work) == {"a.txt": "you", "a.sandbox-1.txt": "box"}
    assert result.files == ["a.sandbox-1.txt"]
    assert "Saved under another name" in result.notes[0]
    assert sh(box, "cat a.txt a.sandbox-1.txt").output == "youbox"


def test_a_result_outlives_the_removal_of_its_folder(box, work):
    (work / "out").mkdir()
    assert sh_while(box, "touch out/a", (work / "out").rmdir).files == ["out/a"]


def test_the_sandbox_swaps_its_own_files_and_folders(box, work):
    sh(box, "touch a; mkdir b; touch b/c")
    sh(box, "rm -r a b; mkdir a; touch a/c b")
    assert snapshot(work) == {"a": None, "a/c": "", "b": ""}


@pytest.mark.parametrize("swap", ["mkdir a; touch a/c b", "ln -s /tmp a; ln -s /tmp b"])
def test_the_callers_files_and_folders_survive_a_swap(box, work, swap):
    lay_out(work, {"a": "1", "b/c": "2"})
    assert sh(box, f"rm -r a b; {swap}").notes
    assert snapshot(work).items() >= {"a": "1", "b/c": "2"}.items()
    assert sh(box, "cat a b/c; test ! -L b && echo").output == "12\n"


def test_a_folder_that_replaces_the_callers_file_is_saved_beside_it(box, work):
    lay_out(work, {"a": "1"})
    assert sh(box, "rm a; mkdir -p a/b; touch a/b/c").files == ["a.sandbox-1/b/c"]
    assert sh(box, LIST).output.split() == ["a", "a.sandbox-1/b/c"]


LEFT_OUT = [".env", "sub/.env.local", "OAI_CONFIG_LIST", "a.pem", ".git/config", "env/pyvenv.cfg"]


def test_credentials_repositories_and_environments_do_not_go_in(box, work):
    lay_out(work, dict.fromkeys([*LEFT_OUT, "env/a", "__pycache__/a", "data"], "1"))
    result = sh(box, LIST)
    assert result.output == "data\n"
    notes = " ".join(result.notes)
    assert all(name in notes for name in [*LEFT_OUT[:4], "control): .git", "environment): env"])
    assert "pycache" not in notes
    assert sh(box, "true").notes == []


def test_credentials_repositories_and_environments_do_not_come_out(box, work):
    result = sh(box, f"mkdir sub .git env; touch env/a {' '.join(LEFT_OUT)}")
    assert snapshot(work) == {"sub": None}
    assert len(result.notes) == 3


def test_a_named_file_crosses_and_its_neighbours_do_not(box, work):
    lay_out(work, {".aws/other": "1"})
    box.put(".aws/config", "in")
    assert sh(box, f"{LIST}; echo out > .aws/config").output == ".aws/config\n"
    sh(box, "echo key > made.pem; touch other.pem")
    assert (box.get(".aws/config"), box.get("made.pem")) == (b"out\n", b"key\n")
    assert not (work / "other.pem").exists()


def test_reading_a_credential_file_does_not_send_it_in(box, work):
    lay_out(work, {".env": "secret"})
    assert box.get(".env") == b"secret"
    assert sh(box, LIST).output == ""


@pytest.mark.parametrize(
    "name",
    ["a b", " a ", "-rf", "naïve 日本 🙂", "a\\b:c*'\"", "...", "x" * 255, "d/" * 300 + "f"],
    ids=lambda name: ascii(name[:12]),
)
def test_odd_names_cross_both_ways(box, name):
    box.put(f"in/{name}", "1")
    assert box.run("import os; os.rename('in', 'out')").files == [f"out/{name}"]
    assert box.get(f"out/{name}") == b"1"


@pytest.mark.parametrize("name", ["caf\udce9", "two\nlines"], ids=ascii)
def test_names_that_are_not_printable_text_only_go_in(box, work, name):
    lay_out(work, {name: "1"})
    for _ in range(2):
        result = box.run(f"import os; os.rename({name!r}, {name!r} + '2')")
        assert (result.status, result.files, os.listdir(work)) == ("ok", [], [name])
        assert all(note.isprintable() for note in result.notes)


def test_a_path_that_is_too_deep_is_reported(box):
    result = box.run("import os\nfor _ in range(200): os.mkdir('d' * 50); os.chdir('d' * 50)")
    assert result.status == "ok"
    assert "the path is too long" in result.notes[0]


def test_what_a_block_made_unreadable_is_not_taken_for_deleted(box, work):
    sh(box, "mkdir a; touch a/b")
    assert sh(box, "chmod 0 a").notes == ["Not copied (unreadable): a."]
    assert (work / "a/b").exists()


def test_put_and_get(box, tmp_path):
    source = lay_out(tmp_path / "source", {"a": "1", "sub/b": "2", ".env": "3"})
    box.put("bytes", b"\0\xff")
    box.put("deep/text", "é")
    box.put("file", source / "a")
    box.put("folder", source)
    result = sh(box, f"{LIST}; echo changed > file")
    assert result.output.split() == ["bytes", "deep/text", "file", "folder/a", "folder/sub/b"]
    assert result.notes == ["Not copied (may hold credentials): folder/.env."]
    assert (box.get("bytes"), (source / "a").read_text()) == (b"\0\xff", "1")
    assert box.get("file", to=tmp_path / "copy").read_text() == "changed\n"
    for missing in ("missing", "folder", "x" * 300):
        with pytest.raises(FileNotFoundError):
            box.get(missing)


def test_put_of_a_folder_in_or_around_the_work_directory(box, work):
    lay_out(work.parent, {"beside": "1", "work/sub/a": "2"})
    box.put("inner", work / "sub")
    box.put("outer", work.parent)
    assert sh(box, LIST).output.split() == ["inner/a", "outer/beside", "sub/a"]


def test_a_folder_that_is_put_crosses_whatever_its_name(box, tmp_path):
    box.put(".kube", lay_out(tmp_path / "source", {"config": "1"}))
    assert sh(box, LIST).output == ".kube/config\n"


@pytest.mark.parametrize("name", ["../a", "a/../../a", "{outside}/a", "", "a\0"], ids=ascii)
def test_put_and_get_stay_inside(box, tmp_path, name):
    for call in (box.get, lambda name: box.put(name, b"")):
        with pytest.raises(ConfigurationError, match="not a path inside"):
            call(name.format(outside=tmp_path))


@pytest.mark.parametrize(
    ("command", "is_kept"),
    [("cat sub/.env", False), ("touch result", True), ("echo 2 > sub/.env", True)],
)
def test_an_unnamed_work_directory_stays_only_with_results(require, command, is_kept):
    with Sandbox(backend=require("native")) as box:
        box.put("sub/.env", "1")
        sh(box, "touch passing")
        sh(box, f"rm passing; {command}")
    assert box.work_dir.exists() == is_kept


def test_a_named_work_directory_always_stays(box, work):
    box.close()
    assert work.is_dir()


def test_too_many_files_are_refused_before_all_are_seen(box, work, monkeypatch):
    monkeypatch.setattr(tree, "MAX_ENTRIES", 20)
    lay_out(work, dict.fromkeys(map(str, range(20)), ""))
    assert sh(box, "true").status == "ok"
    (work / "one more").touch()
    with pytest.raises(ConfigurationError, match=r"files and folders\. Use a smaller folder"):
        sh(box, "true")


def test_too_many_results_are_a_limit_that_can_be_undone(box, work):
    result = box.run(f"import os\nfor n in range({tree.MAX_ENTRIES + 1}): os.mkdir(str(n))")
    assert (result.status, os.listdir(work)) == ("limit", [])
    assert sh(box, "find . -mindepth 1 -delete; touch a").files == ["a"]


def test_too_large_a_folder_is_refused_without_being_read(box, work):
    for number in range(1000):
        with open(work / str(number), "wb") as file:
            file.truncate(60 * MIB)
    began = time.monotonic()
    with pytest.raises(ConfigurationError, match=r"58\.6 GiB to copy in.* room for 1\.5 GiB"):
        sh(box, "true")
    assert time.monotonic() - began < 10


def test_an_input_that_does_not_fit_yet_goes_in_once_there_is_room(require, work):
    with Sandbox(backend=require("native"), work_dir=work, memory="128m") as box:
        sh(box, "head -c 40M /dev/zero > .env")
        box.put("input", bytes(20 * MIB))
        assert "Not copied (No space left on device): input." in sh(box, "rm .env").notes
        assert sh(box, "wc -c < input").output == f"{20 * MIB}\n"


def test_large_files_cross_both_ways_in_flat_memory(box, work, tmp_path):
    sh(box, "true")  # What comes after the first block is not mounted.
    with open(tmp_path / "input", "wb") as file:
        file.truncate(100 * MIB)
    tracemalloc.start()
    box.put("input", tmp_path / "input")
    sh(box, "test ! -L input && cp input output")
    copy = box.get("output", to=tmp_path / "copy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert copy.stat().st_size == 100 * MIB
    assert peak < 16 * MIB


def test_a_large_input_that_leaves_room_is_a_plain_file(box, work):
    with (work / "big").open("wb") as file:
        file.truncate(65 * MIB)
    assert sh(box, "find . -type f; echo more >> big").output == "./big\n"


def test_a_folder_stays_in_step_when_an_environment_is_made_in_it(box):
    sh(box, "mkdir app; echo old > app/main.py")
    result = sh(box, "python -m venv --without-pip app; echo new > app/main.py")
    assert {*result.files} - {"app/.gitignore"} == {"app/main.py"}  # Python 3.13 writes that too.
    assert box.get("app/main.py") == b"new\n"


def test_a_folder_can_be_put_as_the_root(box, tmp_path):
    box.put(".", lay_out(tmp_path / "project", {"a": "1", "d/b": "2"}))
    assert sh(box, LIST).output == "a\nd/b\n"


class TestLargeInputs:
    HOW = "head -c 3 data/big; test -w data/big && echo ' streamed' || echo ' mounted'"

    @pytest.fixture(autouse=True)
    def _smaller_files_count(self, monkeypatch):
        monkeypatch.setattr(workdir, "LARGE_FILE", MIB)
        monkeypatch.setattr(workdir, "ROOM_FOR_COPIES", 0)

    @pytest.fixture(params=["native", "docker"])
    def backend(self, request, require):
        """A pod cannot see this machine's files."""
        return require(request.param)

    @staticmethod
    def write(work, text, size=MIB, mode=0o644):
        path = lay_out(work, {"data/new": text}) / "data/new"
        os.truncate(path, size)
        path.chmod(mode)
        path.replace(work / "data/big")

    def test_they_are_mounted_read_only_and_come_back_if_deleted(self, backend, work):
        self.write(work, "one", size=2**33)
        with Sandbox(backend=backend, work_dir=work) as box:
            result = sh(box, self.HOW)
            assert (result.output, result.files) == ("one mounted\n", [])
            assert "linked read-only" in result.notes[0]
            assert sh(box, "echo two > data/big").status == "error"
            for command in ("rm data/big", "rm -r data"):
                assert "Not deleted" in sh(box, command).notes[0]
                assert sh(box, self.HOW).output == "one mounted\n"

    def test_one_that_comes_later_is_mounted_unless_state_would_be_lost(self, backend, work):
        with Sandbox(backend=backend, work_dir=work) as box:
            self.write(work, "one")
            assert sh(box, f"{self.HOW}; touch /tmp/state").output == "one mounted\n"
            self.write(work, "two")
            assert sh(box, f"{self.HOW}; ls /tmp/state").output == "two streamed\n/tmp/state\n"
            self.write(work, "big", size=2**33)
            result = sh(box, self.HOW)
            assert result.output == "big mounted\n"
            assert "restarted" in result.notes[0]

    def test_one_that_the_sandboxs_user_cannot_read_is_streamed(self, require, work):
        self.write(work, "one", mode=0o600)
        with Sandbox(backend=require("docker"), work_dir=work) as box:
            assert sh(box, self.HOW).output == "one streamed\n"

    def test_a_backend_without_mounts_streams_them(self, work):
        self.write(work, "one")
        with Sandbox(backend="host", work_dir=work) as box:
            assert sh(box, self.HOW).output == "one streamed\n"

    def test_a_block_can_put_a_new_file_in_the_place_of_one(self, box, work):
        self.write(work, "one")
        assert sh(box, "printf two > new; mv -f new data/big").files == ["data/big"]
        assert snapshot(work) == {"data": None, "data/big": "two"}

    def test_a_large_result_stays_writable_after_a_restart(self, box):
        sh(box, "mkdir data; printf one > data/big; truncate -s 2M data/big")
        box.restart()
        assert sh(box, self.HOW).output == "one streamed\n"
