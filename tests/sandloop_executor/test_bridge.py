import asyncio
import contextvars
import multiprocessing
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandloop import SandloopError
from sandloop_executor.bridge import block_on, call_back

pytestmark = pytest.mark.timeout(60)


def echo(value):
    return block_on(asyncio.sleep(0, value))


@pytest.fixture
def ctrl_c():
    """A function that presses it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    signal.signal(signal.SIGINT, before)


def test_it_works_inside_a_running_loop():
    async def notebook_cell():
        return echo(1)

    assert asyncio.run(notebook_cell()) == 1


def test_callbacks_run_on_the_thread_that_called():
    def is_own_thread(_):
        return block_on(call_back(threading.current_thread)) is threading.current_thread()

    with ThreadPoolExecutor(16) as threads:
        assert all(threads.map(is_own_thread, range(500)))


def test_a_callback_may_block_in_its_turn():
    def descend(depth):
        return depth and 1 + block_on(call_back(descend, depth - 1))

    assert descend(20) == 20


def test_an_async_callback_that_blocks_is_told_so():
    async def callback():
        echo(1)

    with pytest.raises(SandloopError, match="would wait for ever"):
        block_on(call_back(callback))


def test_context_variables_reach_callbacks():
    variable = contextvars.ContextVar("variable")
    variable.set(1)
    assert block_on(call_back(variable.get)) == asyncio.run(call_back(variable.get)) == 1


@pytest.mark.parametrize("run", [block_on, asyncio.run])
def test_a_callback_that_runs_out_of_values_raises(run):
    with pytest.raises(RuntimeError, match="StopIteration"):
        run(call_back(next, iter(())))


def test_an_exit_in_a_callback_reaches_the_caller_and_spares_the_loop():
    async def leave():
        sys.exit(3)

    for callback in (leave, lambda: sys.exit(3)):
        with pytest.raises(SystemExit, match="3"):
            block_on(call_back(callback))
        assert echo(1) == 1


@pytest.mark.parametrize("steps", range(4))
def test_a_task_that_outlives_its_caller_still_gets_its_callbacks(steps):
    async def later():
        for _ in range(steps):
            await asyncio.sleep(0)
        return await call_back(abs, -1)

    async def leave_behind():
        return [asyncio.create_task(later())]

    [task] = block_on(leave_behind())
    assert block_on(asyncio.wait_for(task, 30)) == 1


def test_ctrl_c_cancels_the_work_and_waits_for_its_clean_up(ctrl_c):
    cleaned = []

    async def work():
        try:
            ctrl_c()
            await asyncio.sleep(600)
        finally:
            await asyncio.sleep(0.05)
            await call_back(cleaned.append, True)

    with pytest.raises(KeyboardInterrupt):
        block_on(work())
    assert cleaned


def test_after_a_second_ctrl_c_the_clean_up_goes_on_alone(ctrl_c):
    abandoned, cleaned = threading.Event(), threading.Event()

    async def work():
        try:
            ctrl_c()
            await asyncio.sleep(600)
        finally:
            ctrl_c()
            await asyncio.to_thread(abandoned.wait)
            await call_back(cleaned.set)

    with pytest.raises(KeyboardInterrupt):
        block_on(work())
    abandoned.set()
    assert cleaned.wait(30)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_works_in_a_forked_child():
    assert echo(1) == 1
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert children.apply(echo, [2]) == 2


def test_a_callback_may_run_a_loop_of_its_own_that_has_callbacks():
    inner = asyncio.wait_for(call_back(lambda: 7), 10)
    assert block_on(call_back(asyncio.run, inner)) == 7


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit])
def test_work_that_survives_errors_does_not_go_on_after_an_interrupted_callback(interruption):
    survived = []

    def interrupted():
        raise interruption

    async def work():
        try:
            await call_back(interrupted)
        except Exception as error:
            survived.append(error)

    for _ in range(20):
        with pytest.raises(interruption):
            block_on(work())
    assert survived == []
