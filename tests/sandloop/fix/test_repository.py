"""What goes into the copy, and how its environment is set up."""

import shutil

import pytest

from sandloop.repair.project import environment_of
from sandloop.repair.repository import copy_repository


def copied(repository, target):
    notes = copy_repository(repository.path, target)
    files = {path.relative_to(target).as_posix() for path in target.rglob("*") if path.is_file()}
    return files, " ".join(notes)


@pytest.mark.parametrize("is_git", [True, False])
def test_ignored_files_credentials_and_links_stay_out(repository, tmp_path, is_git):
    tracked = set(repository.git("ls-files").split())
    extra = ["build/out.py", ".env", "deploy/id_rsa", "env/pyvenv.cfg", "env/lib/x.py", "new.py"]
    repository.write(dict.fromkeys(extra, "x"))
    (repository.path / "link.py").symlink_to(repository.path / ".env")
    (repository.path / "src/shop/tax.py").unlink()
    if not is_git:
        shutil.rmtree(repository.path / ".git")
    files, notes = copied(repository, tmp_path / "copy")
    assert files == tracked - {"src/shop/tax.py"} | {"new.py"}
    assert all(name in notes for name in (".env", "id_rsa", "link.py"))


def test_a_nested_repository_is_copied_and_no_program_of_either_runs(repository, tmp_path):
    repository.write({"inner/lib.py": "", "../program": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (tmp_path / "program").chmod(0o755)
    repository.git("init", "--quiet", "inner")
    repository.write({".gitattributes": "* filter=own\n"})
    for folder in (".", "inner"):
        for setting in ("core.fsmonitor", "core.pager", "filter.own.clean"):
            repository.git("-C", folder, "config", setting, str(tmp_path / "program"))
    assert "inner/lib.py" in copied(repository, tmp_path / "copy")[0]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("files", "step"),
    [
        ({"requirements-dev.txt": ""}, "-r requirements-dev.txt"),
        ({"setup.py": ""}, "-e ."),
        ({"pyproject.toml": "[project.optional-dependencies]\ntests = ['a']"}, "-e '.[tests]'"),
        (
            {"pyproject.toml": "[dependency-groups]\nx = ['a>1']\ndev = [{include-group = 'x'}]"},
            "--quiet 'a>1'",
        ),
    ],
)
def test_the_default_setup_follows_the_project(repository, files, step):
    repository.write(files)
    environment = environment_of(repository.path, None, ["pytest"])
    assert step in environment.setup
    assert environment.import_from == ["src"]
