"""What a lying guest can do to the host's files: nothing but add results to the work directory."""

import itertools
import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandloop_executor import delivery
from sandloop_executor.guest import wire
from sandloop_executor.options import MIB
from tests.sandloop_executor.folders import lay_out, snapshot
from tests.sandloop_executor.liar import (
    DONE,
    END,
    EXITED,
    announce,
    data,
    file,
    folder,
    lied_to,
    remove,
)

GUARDED = ["outside/victim", "work/.env", "work/.git/config", "work/env/pyvenv.cfg", "work/env/a"]


def make_project(root):
    """A work directory with things to protect, in it and beside it."""
    lay_out(root, dict.fromkeys(GUARDED, "precious"))
    (root / "work/link").symlink_to(root / "outside")
    (root / "work/shortcut").symlink_to(root / "outside/victim")
    os.link(root / "outside/victim", root / "work/twin")
    return root / "work"


@pytest.fixture
def work(tmp_path):
    return make_project(tmp_path)


def deliver(work, *frames):
    with lied_to([EXITED, *frames, DONE], work_dir=work) as box:
        return box.run("")


@pytest.mark.parametrize(
    "path",
    [
        *("../outside/victim", "../new", "env/../../new", "{outside}/victim", "{outside}/new"),
        *("", ".", "..", "./new", "new/", "a\0b", "a\nb", "\x1b[2J", "\x9b2J", "\ud800", "\udcff"),
        *("x" * 300, "x/" * 600 + "x", "link/victim", "link/new", "twin/new", "missing/new"),
        *(".env", ".ENV", ".env.local", "OAI_CONFIG_LIST.json", "id_rsa", "a.pem", ".ssh"),
        *(".git", ".GIT", ".git/config", ".git/new", "env/a", "env/new", ".venv", "pyvenv.cfg"),
    ],
    ids=lambda path: ascii(path[:20]),
)
@pytest.mark.parametrize("make", [file, folder])
def test_a_forbidden_path_is_untouched_and_reported(work, make, path):
    path = path.format(outside=work.parent / "outside")
    before = snapshot(work.parent)
    result = deliver(work, remove(path), make(path))
    assert snapshot(work.parent) == before
    assert (result.status, result.files) == ("ok", [])
    assert any(note.startswith("Not copied") and note.isprintable() for note in result.notes)


NAMES = "a b .. . link shortcut twin .git .env env outside victim config"
parts = st.sampled_from(NAMES.split())
paths = st.lists(parts, min_size=1, max_size=3).map("/".join)
lies = st.tuples(st.sampled_from([file, folder, remove]), paths)


@settings(max_examples=60)
@given(st.lists(lies, max_size=30, unique_by=lambda lie: (lie[0] is remove, lie[1])))
def test_no_series_of_changes_reaches_what_is_guarded(tmp_path_factory, lies):
    root = tmp_path_factory.mktemp("lies")
    work = make_project(root)
    assert deliver(work, *(make(path) for make, path in lies)).status == "ok"
    after = snapshot(root)
    assert {path for path, text in after.items() if text == "precious"} >= set(GUARDED)
    closed = ("outside/", "work/.git/", "work/env/")
    assert {path for path in after if path.startswith(closed)} <= set(GUARDED)
    assert sorted(os.listdir(root)) == ["outside", "work"]
    assert (work / "link").is_symlink() and (work / "shortcut").is_symlink()


def test_nothing_is_written_through_a_link_of_either_kind(work):
    assert deliver(work, file("shortcut"), file("twin")).files == ["shortcut.sandbox-1", "twin"]
    assert (work.parent / "outside/victim").read_text() == "precious"


def test_a_folder_that_became_a_link_is_not_followed(work):
    def second_block():
        (work / "made").rename(work.parent / "moved")
        (work / "made").symlink_to(work.parent / "moved")
        yield from (EXITED, remove("made/a"), file("made/b"), DONE)

    first_block = [EXITED, folder("made"), file("made/a"), DONE]
    with lied_to(first_block, second_block(), work_dir=work) as box:
        assert [box.run("").files, box.run("").files] == [["made/a"], []]
    assert os.listdir(work.parent / "moved") == ["a"]


def test_a_file_that_ends_early_does_not_appear(work):
    result = deliver(work, announce("twin", 9), data(b"half"), END)
    assert (result.files, (work / "twin").read_text()) == ([], "precious")
    assert "Not copied (it could not be read to its end): twin." in result.notes


def test_a_guest_cannot_name_a_file_for_itself(work):
    named = wire.message("file", path=".env.new", size=0, executable=False, named=True)
    assert deliver(work, named, END).files == []


def test_asking_for_one_file_opens_the_door_to_no_other(tmp_path):
    wanted = [folder(".aws"), file(".aws/other"), file(".aws/wanted", b"1"), DONE]
    with lied_to(wanted, work_dir=tmp_path) as box:
        assert box.get(".aws/wanted") == b"1"
    assert snapshot(tmp_path) == {".aws": None, ".aws/wanted": "1"}


@pytest.mark.parametrize("make", [folder, file])
def test_entries_cannot_pile_up_over_many_blocks(make, tmp_path, monkeypatch):
    monkeypatch.setattr(delivery, "MAX_ENTRIES", 50)
    replies = [[EXITED, *(make(f"{block}-{n}") for n in range(30)), DONE] for block in range(2)]
    with lied_to(*replies, work_dir=tmp_path) as box:
        assert [box.run("").status for _ in replies] == ["ok", "crashed"]
    assert len(os.listdir(tmp_path)) <= 51


def test_bytes_cannot_pile_up_over_many_blocks(tmp_path):
    def reply(name):
        yield from (EXITED, announce(name, 20 * MIB))
        yield from itertools.repeat(data(bytes(MIB // 4)), 80)
        yield from (END, DONE)

    with lied_to(*map(reply, "abc"), work_dir=tmp_path, memory="64m") as box:
        assert [box.run("").status for _ in range(3)] == ["ok", "ok", "crashed"]
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]


def test_what_the_guest_says_of_a_path_is_made_short_and_harmless(tmp_path):
    skipped = wire.message("skipped", path="\x1b[2J\udcff" * 999, reason="\n" * 999)
    (note,) = deliver(tmp_path, skipped).notes
    assert note.isprintable()
    assert len(json.dumps(note)) < 250
