"""Patches that git takes, and applying them all or not at all."""

import pytest

from sandloop import ApplyError
from sandloop.repair import patch
from sandloop.repair.patch import Change, apply, as_patch, with_line_ends_of

TAX = "src/shop/tax.py"


@pytest.mark.parametrize(
    "change",
    [
        Change("crlf.py", "a\r\nb\r\n", "a\r\nc\r\n"),
        Change("unended.py", "a\nb", "a\nc"),
        Change("ended.py", "a", "a\n"),
        Change("feed.py", "a\x0cb\rc\nd\n", "a\x0cb\rc\ne\n"),
        Change("latin.py", "caf\udce9\nb\n", "caf\udce9\nc\n"),
        Change('a b/naïve "x" \\.py', "a\n", "b\n"),
        Change("new/with space.py", None, "a\n"),
        Change("new/__init__.py", None, ""),
    ],
    ids=lambda change: change.path,
)
def test_git_applies_it_exactly(repository, change):
    if change.old is not None:
        repository.write({change.path: change.old})
    last = Change("last.py", None, "z\n")
    repository.git("apply", "--whitespace=nowarn", stdin=as_patch([change, last], prefix=""))
    assert (repository.read(change.path), repository.read(last.path)) == (change.new, last.new)


def test_a_patch_for_a_subfolder_applies_from_there(repository):
    text = as_patch([Change("shop/tax.py", repository.read(TAX), "x = 1\n")], prefix="src/")
    repository.git("-C", "src", "apply", stdin=text)
    assert repository.read(TAX) == "x = 1\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a\r\nb\r\n", "a\r\nc\r\n"),
        ("a\r\nb", "a\r\nc"),
        ("a\r\nb\nb\n", "a\r\nc\n"),
        ("", "a\nc\n"),
    ],
)
def test_an_edit_keeps_the_line_ends(old, new):
    assert with_line_ends_of(old, "a\nc\n") == new


@pytest.fixture
def changes(repository):
    return [Change("new/a.py", None, "a\n"), Change(TAX, repository.read(TAX), "b\n")]


def test_apply_keeps_the_mode(repository, changes):
    (repository.path / TAX).chmod(0o755)
    apply(changes, repository.path)
    assert (repository.read("new/a.py"), repository.read(TAX)) == ("a\n", "b\n")
    assert (repository.path / TAX).stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize("name", [TAX, "new/a.py"])
def test_apply_refuses_a_file_that_changed_meanwhile(repository, changes, name):
    repository.write({name: "mine\n"})
    with pytest.raises(ApplyError, match=f"{name} changed"):
        apply(changes, repository.path)
    assert len(repository.git("status", "--porcelain").splitlines()) == 1


def test_apply_does_not_follow_a_link(repository, changes, tmp_path):
    (repository.path / "new").symlink_to(tmp_path)
    with pytest.raises(ApplyError):
        apply(changes, repository.path)
    assert not (tmp_path / "a.py").exists()


def test_apply_takes_everything_back_if_a_write_fails(repository, changes, monkeypatch):
    def write(path, text, real=patch.write):
        if text == "b\n":
            raise OSError("No space left on device")
        real(path, text)

    monkeypatch.setattr(patch, "write", write)
    with pytest.raises(ApplyError, match="No space"):
        apply(changes, repository.path)
    assert not (repository.path / "new").exists()
