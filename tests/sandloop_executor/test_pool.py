import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from sandloop import AsyncSandboxPool, SandboxError, SandboxPool
from tests.sandloop_executor.observing import containers_of, printed, wait_until


@pytest.fixture
def guests():
    """The host backend's guests that were started during this test, and are still there."""
    before = set(psutil.Process().children())
    return lambda: set(psutil.Process().children()) - before


def test_a_sandbox_is_used_once(backend):
    with SandboxPool(1, backend=backend) as pool:
        for _ in range(3):
            with pool.sandbox() as box:
                assert printed(box, "ls . /tmp | grep -c mark; touch mark /tmp/mark", "sh") == "0"
            with pytest.raises(SandboxError, match="closed"):
                box.run("print(1)")


def test_sandboxes_are_started_ahead_and_replaced_in_the_background(guests):
    with SandboxPool(2, backend="host") as pool:
        ahead = guests()
        assert len(ahead) == 2
        with pool.sandbox() as box:
            server = psutil.Process(int(printed(box, "import os; print(os.getppid())")))
            assert server.parent() in ahead
            wait_until(lambda: len(guests()) == 3)
        assert len(guests()) == 2
    assert not guests()


def test_closing_removes_every_container(require):
    backend, before = require("docker"), containers_of(os.getpid())
    with SandboxPool(2, backend=backend) as pool, pool.sandbox():
        assert len(containers_of(os.getpid()) - before) >= 2
    assert containers_of(os.getpid()) <= before


def test_many_threads_share_a_small_pool(guests):
    def use(n):
        with pool.sandbox() as box:
            assert len(guests()) <= 4
            return int(printed(box, f"print({n})"))

    with SandboxPool(2, backend="host") as pool, ThreadPoolExecutor(6) as threads:
        assert list(threads.map(use, range(12))) == list(range(12))


def test_each_sandbox_can_have_a_work_directory(backend, tmp_path):
    (tmp_path / "in").write_text("1")
    with SandboxPool(1, backend=backend) as pool, pool.sandbox(work_dir=tmp_path) as box:
        assert box.run("cp in out", "sh").files == ["out"]
    assert (tmp_path / "out").read_text() == "1"


def test_a_pool_that_cannot_start_says_why_and_one_that_can_again_recovers(require, monkeypatch):
    require("native")
    pool = SandboxPool(1, backend="native")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        with pytest.raises(SandboxError, match="needs bwrap"):
            SandboxPool(2, backend="native").start()
        for _ in range(3):
            with pytest.raises(SandboxError, match="needs bwrap"), pool.sandbox():
                pass
    with pool.sandbox() as box:
        assert printed(box, "print(1)") == "1"
    pool.close()


def test_a_sandbox_that_died_while_it_waited_is_replaced(guests):
    with SandboxPool(1, backend="host") as pool:
        [guest] = guests()
        guest.terminate()
        wait_until(lambda: guest.status() == psutil.STATUS_ZOMBIE)
        with pool.sandbox() as box:
            assert str(box.run("print(1)")) == "1"


def test_callers_wait_their_turn_and_may_give_up():
    async def main():
        async with AsyncSandboxPool(1, backend="host") as pool:
            async with pool.sandbox():
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(pool.take(), 0.2)
            async with pool.sandbox() as box:
                assert (await box.run("print(1)")).output == "1\n"

    asyncio.run(main())


def test_closing_ends_running_blocks_and_wakes_those_who_wait(guests):
    async def main():
        async with AsyncSandboxPool(1, backend="host") as pool:
            running = asyncio.create_task((await pool.take()).run("sleep 600", "sh"))
            waiting = asyncio.gather(pool.take(), pool.take(), return_exceptions=True)
            await asyncio.sleep(0.05)
        assert (await running).status == "cancelled"
        assert ["closed" in str(error) for error in await waiting] == [True, True]

    asyncio.run(main())
    assert not guests()
