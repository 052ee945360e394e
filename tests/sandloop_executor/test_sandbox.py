"""The sandbox as an object: its life, and calls from many places. conformance/ runs the code."""

import asyncio
import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from sandloop import AsyncSandbox, ConfigurationError, Sandbox, SandboxError
from tests.sandloop_executor.observing import is_alive, printed, wait_until, within


@pytest.fixture
def box():
    with Sandbox(backend="host") as box:
        yield box


def test_it_starts_on_first_use_and_closes_when_dropped():
    box = Sandbox(backend="host")
    server = psutil.Process(int(printed(box, "import os; print(os.getppid())")))
    del box
    gc.collect()
    wait_until(lambda: not is_alive(server))


def test_a_closed_sandbox_gives_its_files_and_nothing_else(box):
    printed(box, "echo 1 > result", "sh")
    box.close()
    assert box.get("result") == b"1\n"
    for call in (
        box.start,
        box.restart,
        box.describe,
        lambda: box.run(""),
        lambda: box.put("a", ""),
    ):
        with pytest.raises(SandboxError, match="closed"):
            call()


def test_closing_cancels_the_running_block(box):
    with within(1):
        result = box.run("echo began; sleep 600", "sh", on_output=lambda text: box.close())
    assert result.status == "cancelled"


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda box: box.run(b"print(1)"), "must be text"),
        (lambda box: box.run("", "cobol"), "no language 'cobol'"),
        (lambda box: box.run("", timeout=0), "`timeout`"),
        (lambda box: box.put("a", 1), "bytes, text or a Path"),
        (lambda box: box.get("../a"), "not a path inside"),
    ],
)
def test_a_bad_argument_is_explained(box, call, said):
    with pytest.raises(ConfigurationError, match=said):
        call(box)


def test_threads_take_turns_and_get_their_own_results(box):
    with ThreadPoolExecutor(8) as threads:
        outputs = threads.map(lambda n: printed(box, f"print({n})"), range(100))
    assert list(outputs) == [str(n) for n in range(100)]


def test_tasks_run_in_the_order_in_which_they_asked():
    async def main():
        async with AsyncSandbox(backend="host") as box:
            await asyncio.gather(*(box.run(f"printf {n} >> log", "sh") for n in range(10)))
            return await box.get("log")

    assert asyncio.run(main()) == b"0123456789"


def test_a_listener_may_use_another_sandbox(box):
    heard = []
    with Sandbox(backend="host") as other:
        box.run(
            "echo 6*7", "sh", on_output=lambda text: heard.append(printed(other, f"print({text})"))
        )
    assert heard == ["42"]


def test_sandboxes_leave_no_descriptor(backend):
    def use_one():
        with Sandbox(backend=backend) as box:
            printed(box, "print(1)")

    # The engine's client keeps a connection for each of its last 25 URLs, which name containers.
    for _ in range(15):
        use_one()
    before = psutil.Process().num_fds()
    for _ in range(5):
        use_one()
    wait_until(lambda: psutil.Process().num_fds() <= before + 1)  # A kept engine connection.


FORKING = """
import os, sys
from sandloop import Sandbox, SandboxError, SandboxPool

with Sandbox(backend=sys.argv[1]) as box, SandboxPool(1, backend=sys.argv[1]) as pool:
    box.run("echo parent > /tmp/mark", "sh")
    if os.fork() == 0:
        for inherited in (box.start, pool.start):
            try:
                inherited()
            except SandboxError as error:
                print("parent process" in str(error))
        with Sandbox(backend=sys.argv[1]) as own:
            print(own.run("print('child')"))
        sys.exit()
    os.wait()
    with pool.sandbox() as pooled:
        print(box.run("cat /tmp/mark", "sh"), pooled.run("print('pool')"))
"""


def test_a_forked_child_makes_its_own_and_leaves_its_parents_alone(backend):
    command = [sys.executable, "-c", FORKING, backend]
    output = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert output.stdout.split() == ["True", "True", "child", "parent", "pool"], output.stderr
