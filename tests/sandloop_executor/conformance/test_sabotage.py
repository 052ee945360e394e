"""Blocks that turn on the guest. The next block still runs, with the same files."""

import pytest

pytestmark = pytest.mark.isolating

PRELUDE = """
import os, signal
from resource import RLIMIT_FSIZE, RLIMIT_NOFILE, prlimit
pids = [int(name) for name in os.listdir('/proc') if name.isdigit()]
helpers = [pid for pid in pids if pid != 1 and os.getsid(pid) == os.getsid(1)]
assert helpers
"""
ACTS = {
    "kill the fork servers": "for pid in helpers: os.kill(pid, signal.SIGKILL)",
    "stop the fork servers": "for pid in helpers: os.kill(pid, signal.SIGSTOP)",
    "stop the spares": "for pid in helpers[1:]: os.kill(pid, signal.SIGSTOP)",
    "starve the fork servers": "for pid in helpers: prlimit(pid, RLIMIT_FSIZE, (0, 0))",
    "kill everything": "os.kill(-1, signal.SIGKILL)",
    "stop everything": "os.kill(-1, signal.SIGSTOP)",
    "signal PID 1": "for number in signal.valid_signals(): os.kill(1, number)",
    "take PID 1's descriptors": "prlimit(1, RLIMIT_NOFILE, (0, 0))",
    "take PID 1's files": "prlimit(1, RLIMIT_FSIZE, (0, 0))",
    "write to every descriptor": "for fd in range(200, 210): os.write(fd, b'nonsense\\n')",
    "empty /tmp": "os.system('rm -rf /tmp/* /tmp/.[a-z]*')",
    "lock the work directory": "os.chmod('.', 0)",
}
CHECK = """
import os
with open('copy', 'w') as file:
    file.write(open('given').read() + open('made').read())
print(open('copy').read(), os.path.isdir(os.environ['HOME']))
"""


@pytest.mark.parametrize("act", ACTS)
def test_the_sandbox_stays_usable(box, act):
    box.put("given", "in ")
    assert box.run("printf out > made", "sh").status == "ok"
    result = box.run(PRELUDE + ACTS[act], timeout=2)
    assert "AssertionError" not in result.stderr
    box.put("given", "again ")
    after = box.run(CHECK)
    assert (after.status, after.output) == ("ok", "again out True\n"), f"{result}\n{after}"


@pytest.mark.only("script")
def test_signals_do_nothing_to_pid_1(box):
    assert box.run(PRELUDE + ACTS["signal PID 1"]).status == "ok"


@pytest.mark.only("script")
def test_a_broken_guest_is_reported_as_a_crash(box):
    result = box.run(PRELUDE + ACTS["take PID 1's files"])
    assert result.status == "crashed"
    assert "a new one with the same files" in str(result)
