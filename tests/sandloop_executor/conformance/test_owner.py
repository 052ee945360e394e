"""However its owner ends, a sandbox leaves nothing behind."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests.rig.cluster import pods_of
from tests.sandloop_executor.observing import (
    cgroups_of,
    containers_of,
    is_alive,
    wait_until,
    within,
)


class Owner:
    """A process whose sandbox is in the middle of a block."""

    def __init__(self, stack, options, habit):
        self.temporary = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.containers_of = {"docker": containers_of, "kubernetes": pods_of}.get(
            options["backend"]
        )
        program = Path(__file__).with_name("owner.py")
        self.process = subprocess.Popen(
            [sys.executable, program, json.dumps(options), habit],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(self.temporary)},
            # A shell starts background jobs with Ctrl-C ignored, and Python would keep that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        stack.enter_context(self.process)
        stack.callback(self.process.kill)
        child = json.loads(self.process.stdout.readline())["child"]
        family = psutil.Process(self.process.pid).children(recursive=True)
        self.guests = [process for process in family if process.pid != child]
        assert self.traces()

    def traces(self):
        pid = self.process.pid
        containers = self.containers_of(pid) if self.containers_of else ()
        alive = filter(is_alive, self.guests)
        return [*containers, *alive, *cgroups_of(pid), *self.temporary.iterdir()]


@pytest.fixture
def start_owner(options, tmp_path):
    with ExitStack() as stack:
        yield lambda habit: Owner(stack, options | {"work_dir": str(tmp_path)}, habit)


@pytest.mark.parametrize("habit", ["plain", "forks"])
def test_sigkill_leaves_nothing(start_owner, habit):
    owner = start_owner(habit)
    owner.process.kill()
    with within(2):
        wait_until(lambda: not owner.traces())


def test_ctrl_c_stops_at_once_and_keeps_the_files(start_owner, tmp_path):
    owner = start_owner("plain")
    owner.process.send_signal(signal.SIGINT)
    with within(1):
        assert owner.process.wait() == -signal.SIGINT
    assert (tmp_path / "kept").exists()
    assert owner.traces() == []
