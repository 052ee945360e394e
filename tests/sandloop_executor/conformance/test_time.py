"""Stopping a block: at its limit, on request, and with the task that awaits it."""

import asyncio

from sandloop import AsyncSandbox
from tests.sandloop_executor.observing import SLACK, printed, within

WRITE_AND_WAIT = "import time; open('kept', 'w').close(); print('began'); time.sleep(600)"


def test_a_timeout_keeps_the_output_and_the_files(box):
    printed(box, "pass")
    with within(1):
        result = box.run(WRITE_AND_WAIT, timeout=1)
    assert (result.status, result.exit_code) == ("timeout", 124)
    assert (result.stdout, result.files) == ("began\n", ["kept"])
    assert result.duration >= 1
    assert printed(box, "print(1)") == "1"


def test_a_timeout_ends_what_ignores_signals_and_all_its_children(box):
    code = """
import os, signal, time
for name in ('SIGINT', 'SIGTERM', 'SIGHUP'):
    signal.signal(getattr(signal, name), signal.SIG_IGN)
if os.fork() == 0:
    os.setsid()
    os.fork() and os._exit(0)
os.write(1, b'%d ' % os.getpid())
time.sleep(600)
"""
    with within(1.5):
        result = box.run(code, timeout=1)
    assert (result.status, len(result.stdout.split())) == ("timeout", 2)
    states = f"for pid in {result.stdout}; do cut -d' ' -f3 /proc/$pid/stat; done"
    assert set(box.run(states, "sh").stdout.split()) <= {"Z"}


def test_a_block_that_stops_itself_times_out(box):
    assert box.run("import os; os.kill(os.getpid(), 19)", timeout=0.1).status == "timeout"
    assert printed(box, "print(1)") == "1"


def test_cancel_stops_the_block_and_no_later_one(box):
    box.run("rm -f kept", "sh")
    with within(1):
        result = box.run(WRITE_AND_WAIT, on_output=lambda text: box.cancel())
    assert (result.status, result.exit_code, result.files) == ("cancelled", 130, ["kept"])
    box.cancel()
    assert printed(box, "import time; time.sleep(0.05); print(1)") == "1"


def test_cancelling_the_task_stops_the_block_even_if_the_listener_hangs(options):
    async def main():
        began = asyncio.Event()

        async def hang(text):
            began.set()
            await asyncio.Event().wait()

        async with AsyncSandbox(**options) as box:
            running = asyncio.create_task(box.run(WRITE_AND_WAIT, on_output=hang))
            await began.wait()
            with within(1):
                while running.cancel():  # Again and again, as anyio does.
                    await asyncio.sleep(0)
            assert running.cancelled()
            assert (box.work_dir / "kept").exists()
            assert (await box.run("print(1)")).output == "1\n"

    asyncio.run(main())


def test_there_is_no_hidden_shorter_limit(long_blocks):
    assert long_blocks["35 s of 45"] == ["woke"] * 3


def test_the_default_limit_is_60_s(long_blocks):
    result = long_blocks["endless"]
    assert result.status == "timeout"
    assert 60 <= result.duration < 60 + SLACK
