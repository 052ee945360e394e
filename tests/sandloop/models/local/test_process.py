import asyncio
import os
import signal
import subprocess
import sys

import psutil
import pytest

from sandloop.models.local import process
from tests.sandloop.models.local.waiting import all_end_soon

FAMILY = ["sh", "-c", "sleep 60 & echo $$ $!; wait"]

OWNER = f"""
import asyncio, os, sys, time
from sandloop.models.local import process

def announce(pids):
    if (fork := os.fork()) == 0:
        time.sleep(60)
        os._exit(0)
    print(fork, pids, end="", flush=True)

asyncio.run(process.run({FAMILY!r}, on_output=announce))
"""


def test_a_command_gives_its_exit_code_and_last_words():
    script = r"printf 'working\n\033[Kit broke.\033[?25h\n' >&2; exit 4"
    result = asyncio.run(process.run(["sh", "-c", script]))
    assert (result.code, result.last_words) == (4, "it broke")


def test_a_missing_program_is_a_failed_command(tmp_path):
    result = asyncio.run(process.run([tmp_path / "missing"]))
    assert result.code == 127
    assert "No such file" in result.last_words


def test_cancelling_ends_the_command_and_its_children():
    family = []

    async def main():
        def cancel(pids):
            family.extend(psutil.Process(int(pid)) for pid in pids.split())
            task.cancel()

        task = asyncio.create_task(process.run(FAMILY, on_output=cancel))
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert all_end_soon(family)


def test_they_die_with_a_killed_owner_even_if_its_fork_lives_on():
    with subprocess.Popen([sys.executable, "-c", OWNER], stdout=subprocess.PIPE) as owner:
        fork, *pids = map(int, owner.stdout.readline().split())
        family = [psutil.Process(pid) for pid in pids]
        owner.kill()
    try:
        assert all_end_soon(family)
    finally:
        os.kill(fork, signal.SIGKILL)
