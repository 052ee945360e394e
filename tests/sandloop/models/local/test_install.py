import asyncio
import json

import pytest

from sandloop.models import ModelError, choose_model, open_model
from sandloop.models.local import find_ollama
from sandloop.models.local.importing import ensure_imported
from sandloop.models.local.install import ensure_ollama
from sandloop.models.local.ollama import serve
from sandloop_executor.progress import ignore_progress
from tests.rig.web import Handler, LoopbackServer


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


NEW_OLLAMA = """
case $1 in
serve) /bin/mkdir -p "$OLLAMA_MODELS"
    echo "Listening on 127.0.0.1:1 (version 0.34.1)"; exec /bin/sleep 60;;
create) [ $# = 4 ] && /bin/cp "$4" "$HOME/created";;
esac
"""


def test_a_local_entry_may_say_that_it_is_ollama(put_on_path, monkeypatch, tmp_path):
    async def imported(*arguments):
        return tmp_path

    async def main():
        choice = choose_model(config='[{"model": "local", "api_type": "ollama"}]')
        async with open_model(choice) as client:
            return client.model

    put_on_path("ollama", NEW_OLLAMA)
    monkeypatch.setattr("sandloop.models.local.serving.ensure_imported", imported)
    assert asyncio.run(main()) == "HuggingFaceTB/SmolLM2-1.7B-Instruct"


TEMPLATE = {"chat_template": "<|im_start|>system\nBe kind.<|im_end|>"}
REPOSITORIES = {
    "org/m": {"tokenizer_config.json": json.dumps(TEMPLATE).encode(), "model.safetensors": b"1"},
    "org/m-GGUF": {"m-q4_k_m.gguf": b"4", "m-q8_0.gguf": b"8"},
}


class Hub(Handler):
    def do_GET(self):
        org, model, *rest = self.path.partition("?")[0].removeprefix("/api/models")[1:].split("/")
        files, commit = REPOSITORIES.get(f"{org}/{model}", {}), f"{len(model):040}"
        listed = [{"type": "file", "path": it, "size": 1, "oid": commit} for it in files]
        about = listed if "tree" in rest else {"id": f"{org}/{model}", "sha": commit}
        body = files[rest[-1]] if "resolve" in rest else json.dumps(about).encode()
        self.reply(200, body, X_Repo_Commit=commit, ETag="1")

    do_HEAD = do_GET


def test_an_ollama_that_cannot_convert_gets_the_makers_gguf_file(put_on_path, monkeypatch):
    ollama = put_on_path("ollama", NEW_OLLAMA)
    with LoopbackServer(Hub) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HOME", str(ollama.with_name("hf")))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        store = asyncio.run(ensure_imported(ollama, "org/m", ignore_progress))

    assert list(filter(None, (store / "created").read_text().splitlines())) == [
        f"FROM {store}.download/m-q4_k_m.gguf",
        "PARAMETER repeat_penalty 1",
        'SYSTEM """Be kind."""',
    ]
    assert not [it for it in hub.requests if "safetensors" in it.target or "q8" in it.target]
