"""The sandbox as it is used from a notebook."""

import asyncio
import dataclasses
import gc
import pickle

import pytest
from jupyter_client.manager import run_kernel

from sandloop import AsyncSandbox, ExecutionResult, Sandbox, SandboxError


def test_a_cell_shows_a_result_and_can_be_interrupted_while_it_awaits():
    shown = []

    def on_message(message):
        if message["msg_type"] == "stream":
            manager.interrupt_kernel()
        elif message["msg_type"] == "execute_result":
            shown.append(message["content"]["data"])

    def cell(code):
        return client.execute_interactive(code, output_hook=on_message, timeout=30)["content"]

    with run_kernel() as client:
        manager = client.parent
        cell("from sandloop import AsyncSandbox; box = AsyncSandbox(backend='host')")
        code = "import time; print('begun'); time.sleep(600)"
        assert cell(f"await box.run({code!r}, on_output=print)")["ename"] == "CancelledError"
        cell("await box.run('echo 42', 'sh')")
    assert shown == [{"text/plain": "42"}]


def test_pictures_are_shown_and_nothing_is_passed_on_as_markup():
    code = r"""printf '<b>\033[2J'; printf 123 > '"a.png'; echo '<svg/>' > b.svg; touch c.png"""
    with Sandbox(backend="host") as box:
        result = box.run(code, "sh")
        (box.work_dir / "c.png").unlink()
    assert result._repr_mimebundle_() == {
        "text/plain": '<b>?[2J\n[files written: "a.png, b.svg, c.png]',
        "text/html": "<pre>&lt;b&gt;?[2J\n[files written: &quot;a.png, b.svg, c.png]</pre>"
        '<img alt="&quot;a.png" src="data:image/png;base64,MTIz">',
    }
    stored = ExecutionResult(**dataclasses.asdict(result))
    assert stored == result == pickle.loads(pickle.dumps(result))
    assert list(stored._repr_mimebundle_()) == ["text/plain"]


def test_a_second_event_loop_is_named_as_the_mistake():
    box = AsyncSandbox(backend="host")
    with asyncio.Runner() as first:
        first.run(box.start())
        with pytest.raises(SandboxError, match="another event loop"):
            asyncio.run(box.run("1"))
        first.run(box.close())


@pytest.mark.filterwarnings("ignore:unclosed:ResourceWarning")  # What the first loop left.
def test_a_sandbox_can_be_closed_after_its_loop():
    box = AsyncSandbox(backend="host")
    asyncio.run(box.start())
    assert box.work_dir.exists()
    asyncio.run(box.close())
    assert not box.work_dir.exists()
    del box
    gc.collect()
