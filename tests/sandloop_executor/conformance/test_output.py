"""Output as it happens, however much of it there is and whatever the listener does."""

import threading
import time
import tracemalloc

import pytest

from sandloop import SandboxError
from tests.sandloop_executor.observing import printed, within

MIB = 2**20


def test_output_arrives_while_the_block_runs(box):
    heard = []

    def on_output(text):
        heard.append((text, threading.current_thread()))
        box.cancel()

    result = box.run("import os, time; os.write(1, b'early'); time.sleep(600)", on_output=on_output)
    assert result.status == "cancelled"
    assert heard[0] == ("early", threading.current_thread())


def test_a_flood_keeps_its_start_its_end_and_the_error_in_flat_memory(box):
    tracemalloc.start()
    try:
        result = box.run("print('first', 'z' * 200_000_000); raise ValueError('last')")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.status == "error"
    assert result.output.startswith("first zzz")
    assert "bytes of output cut" in result.output
    assert "ValueError: last" in result.output[-300_000:]
    assert MIB <= len(result.output) < MIB + 100
    assert peak < 30 * MIB


def test_an_endless_flood_still_times_out(box):
    with within(0.3):
        result = box.run("while True: print('z' * 10_000)", timeout=0.3)
    assert result.status == "timeout", result.notes
    assert box.run("print(1)").output == "1\n"


def test_a_slow_listener_hears_everything_without_a_call_for_each_line(box):
    heard = []
    code = "import time\nfor n in range(200): print(n); time.sleep(0.001)"
    result = box.run(code, on_output=lambda text: (heard.append(text), time.sleep(0.1)))
    assert "".join(heard) == result.output == "".join(f"{n}\n" for n in range(200))
    assert len(heard) < 100


def test_a_slow_listener_holds_a_flood_back(box):
    sizes = []
    code = "print('z' * 20_000_000, end='')"
    result = box.run(code, on_output=lambda text: (sizes.append(len(text)), time.sleep(0.01)))
    assert (result.status, sum(sizes)) == ("ok", 20_000_000)
    assert max(sizes) < 2 * MIB


def test_a_listener_that_raises_stops_the_block_and_keeps_its_files(box):
    code = "import time; open('kept', 'w').close(); print('go'); time.sleep(600)"
    with within(1), pytest.raises(ZeroDivisionError):
        box.run(code, on_output=lambda text: 1 / 0)
    assert (box.work_dir / "kept").exists()
    assert printed(box, "print(1)") == "1"


@pytest.mark.only("script")
def test_a_listener_that_uses_its_own_sandbox_is_told_why_not(box):
    with pytest.raises(SandboxError, match="`on_output` cannot use"):
        box.run("print(1)", on_output=lambda text: box.run("print(2)"))
