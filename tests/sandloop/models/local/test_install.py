import asyncio

import pytest

from sandloop.models import ModelError, choose_model, open_model
from sandloop.models.local import find_ollama
from sandloop.models.local.install import ensure_ollama
from sandloop.models.local.ollama import serve
from sandloop_executor.progress import ignore_progress


@pytest.fixture
def put_on_path(tmp_path, monkeypatch):
    """An empty PATH and home, and a way to add a shell script to that PATH."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SANDLOOP_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("MAMBA_EXE", raising=False)
    monkeypatch.delenv("CONDA_EXE", raising=False)

    def put(name, script):
        program = tmp_path / name
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        return program

    return put


def open_local():
    async def main():
        async with open_model(choose_model("local")):
            pass

    asyncio.run(main())


def test_with_no_installer_the_message_says_where_to_get_ollama(put_on_path):
    with pytest.raises(ModelError, match=r"ollama\.com/download"):
        open_local()


def test_the_ollama_on_path_comes_first(put_on_path):
    put_on_path("conda", "exit 1")
    ollama = put_on_path("ollama", "")
    assert asyncio.run(ensure_ollama(ignore_progress)) == ollama


def test_homebrew_is_used_when_there_is_no_conda(put_on_path):
    brew = put_on_path("brew", 'echo "$@" > "${0%/*}/ollama"')
    ollama = asyncio.run(ensure_ollama(ignore_progress))
    assert (ollama.parent, ollama.read_text()) == (brew.parent, "install ollama\n")


def test_a_failed_install_is_reported_and_not_taken_for_a_finished_one(put_on_path):
    put_on_path("conda", "echo no network >&2; exit 1")
    with pytest.raises(ModelError, match=r"conda could not install Ollama \(no network\)"):
        open_local()
    assert find_ollama() is None


def test_a_home_that_cannot_be_written(put_on_path, tmp_path):
    put_on_path("ollama", "")
    (tmp_path / "home").touch()
    with pytest.raises(ModelError, match="SANDLOOP_HOME"):
        open_local()


def test_an_ollama_that_does_not_start(put_on_path, tmp_path):
    async def main():
        async with serve(put_on_path("ollama", "echo bad library; exit 1"), tmp_path):
            pass

    with pytest.raises(ModelError, match=r"did not start \(bad library\)"):
        asyncio.run(main())
