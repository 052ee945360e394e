"""The real Ollama with a real, tiny model, set up from nothing in a home of its own."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from sandloop.models import ModelError, StopReply, choose_model, open_model
from sandloop.models.local import is_imported
from sandloop.models.local.install import ensure_ollama
from sandloop_executor.errors import ConfigurationError
from sandloop_executor.progress import ignore_progress
from tests.sandloop.models.local.waiting import all_end_soon

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = f"local:{REPOSITORY}"
STORE = "HuggingFaceTB--SmolLM2-135M-Instruct"
CODE = 'df = pd.read_csv("a.csv")\nfor i in range(10):\n    print(df["x"][i] == 2023)\n'
OWNER = f"""
import asyncio
from sandloop.models import choose_model, open_model

async def main():
    async with open_model(choose_model({MODEL!r})):
        await asyncio.sleep(60)

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def home_with_ollama(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SANDLOOP_HOME", str(home))
        try:
            asyncio.run(ensure_ollama(ignore_progress))
        except ModelError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    yield home
    shutil.rmtree(home)


@pytest.fixture(autouse=True)
def home(home_with_ollama, monkeypatch):
    monkeypatch.setenv("SANDLOOP_HOME", str(home_with_ollama))
    return home_with_ollama


@pytest.fixture
def not_imported(home):
    shutil.rmtree(home / "models" / STORE, ignore_errors=True)


async def ask(text, *, model=MODEL, on_progress=ignore_progress, on_text=None):
    choice = choose_model(config=f'[{{"model": "{model}", "max_tokens": 20}}]')
    async with open_model(choice, on_progress) as client:
        return await client.create([{"role": "user", "content": text}], on_text=on_text)


@pytest.mark.parametrize("step", ["downloading 0.3 GB", "quantising"])
def test_cancelling_the_set_up_is_quick_and_leaves_no_half_model(step, home, not_imported):
    async def main():
        reached = asyncio.Event()
        task = asyncio.create_task(
            ask("Hi.", on_progress=lambda progress: progress.detail == step and reached.set())
        )
        task.add_done_callback(lambda _: reached.set())
        await reached.wait()
        children = set(psutil.Process().children(recursive=True)) - earlier
        started = time.monotonic()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return time.monotonic() - started, list(children)

    earlier = set(psutil.Process().children(recursive=True))
    seconds, children = asyncio.run(main())

    assert seconds < 1
    assert all_end_soon(children)
    assert not is_imported(REPOSITORY)
    assert not (home / "models" / f"{STORE}.scratch").exists()


def test_two_first_runs_share_one_silent_set_up(home, not_imported, capfd):
    first, second = [], []

    async def main():
        return await asyncio.gather(
            ask("Hi.", on_progress=first.append), ask("Hi.", on_progress=second.append)
        )

    assert all(result.content for result in asyncio.run(main()))
    assert any(progress.detail == "quantising" for progress in first)
    assert [progress.detail.partition(" ")[0] for progress in second] == ["waiting", ""]
    assert first[-1].done and second[-1].done
    assert capfd.readouterr() == ("", "")
    megabytes = sum(path.stat().st_size for path in (home / "models").rglob("*")) / 1e6
    assert megabytes < 120  # The quantised weights are 106 MB, and the download is 269 MB.


def test_the_prompt_is_tokenised_as_in_training():
    # What the repository's own tokenizer.json makes of this message in its own chat template.
    assert asyncio.run(ask(CODE)).usage.prompt_tokens == 68


def test_a_reply_cut_short_has_a_fair_estimate():
    def stop(piece):
        raise StopReply

    cut, whole = asyncio.run(ask(CODE * 5, on_text=stop)), asyncio.run(ask(CODE * 5))
    assert cut.usage.estimated and not whole.usage.estimated
    assert cut.usage.prompt_tokens == pytest.approx(whole.usage.prompt_tokens, rel=0.25)


def test_the_users_own_ollama_settings_and_proxy_are_ignored(tmp_path, monkeypatch, closed_port):
    asyncio.run(ask("Hi."))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path))
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed_port}")
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("no_proxy", "")

    assert asyncio.run(ask("Hi.")).content
    assert not list(tmp_path.iterdir())


def test_the_weights_load_unasked_and_the_runner_dies_with_a_killed_owner():
    asyncio.run(ask("Hi."))
    with subprocess.Popen([sys.executable, "-c", OWNER]) as owner:
        try:
            family = wait_for_runner(psutil.Process(owner.pid))
        finally:
            owner.kill()
    assert all_end_soon(family)


def wait_for_runner(owner):
    for _ in range(300):
        family = owner.children(recursive=True)
        with suppress(psutil.NoSuchProcess):  # The runner that looks for GPUs is short-lived.
            if any("--model" in child.cmdline() for child in family):
                return family
        time.sleep(0.1)
    pytest.fail("Ollama started no runner for the model.")


def test_a_hub_that_cannot_be_reached(monkeypatch, closed_port):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed_port}")
    with pytest.raises(ModelError, match=r"could not be downloaded .*refused"):
        asyncio.run(ask("Hi.", model="local:some/model"))


def test_a_model_that_cannot_chat_is_refused_before_its_weights_are_fetched(home):
    with pytest.raises(ConfigurationError, match="no chat template"):
        asyncio.run(ask("Hi.", model="local:distilbert/distilgpt2"))
    assert not list(home.glob("models/distilbert*/"))
