"""Memory, processes, disk and CPU. A limit is named, and the sandbox carries on."""

import os

import psutil
import pytest

from tests.sandloop_executor.observing import printed

pytestmark = pytest.mark.isolating

GIB = 2**30

HOGS = {
    "at once": "import time; hog = b'x' * 2**30; time.sleep(30)",
    "bit by bit": "import time\nhog = [b'x' * 2**20 for _ in range(1000)]; time.sleep(30)",
    "shared out": """
import subprocess, sys
hog = [sys.executable, '-c', 'import time; hog = b"x" * 100 * 2**20; time.sleep(30)']
for child in [subprocess.Popen(hog) for _ in range(5)]:
    child.wait()
""",
}
SWARMS = {
    "fork bomb": """
import os, time
while True:
    try:
        os.fork()
    except OSError:
        time.sleep(0.01)
""",
    "threads": """
import threading, time
while True:
    threading.Thread(target=time.sleep, args=(600,)).start()
""",
}


@pytest.fixture
def small(shared):
    return shared(memory="320m", processes=48)


def assert_usable(box):
    for code, language in [("print(1)", "python"), ("echo 1 | cat", "sh")]:
        result = box.run(code, language)
        assert (result.status, result.output, result.notes) == ("ok", "1\n", [])


@pytest.mark.parametrize("hog", HOGS)
def test_too_much_memory(small, hog):
    result = small.run(HOGS[hog])
    assert result.status == "out_of_memory"
    assert "320 MiB" in str(result)
    assert_usable(small)


@pytest.mark.only("script")
def test_memory_that_no_process_maps_is_no_way_round(small):
    code = """
import ctypes, os
fd = ctypes.CDLL(None, use_errno=True).memfd_create(b'hog', 0)  # conda's `os` lacks it.
if fd < 0: raise OSError(ctypes.get_errno(), 'refused')
for _ in range(999): os.write(fd, bytes(2**20))
"""
    result = small.run(code)
    assert result.status == "out_of_memory" or "PermissionError" in result.stderr
    assert_usable(small)


def test_a_sigkill_is_not_taken_for_a_lack_of_memory(small):
    result = small.run("import os; os.kill(os.getpid(), 9)")
    assert (result.status, result.exit_code) == ("error", 137)


@pytest.mark.parametrize("swarm", SWARMS)
def test_too_many_processes(shared, swarm):
    box = shared(processes=48)
    result = box.run(SWARMS[swarm])
    assert result.status == "limit"
    assert "48 processes" in str(result)
    assert_usable(box)


@pytest.mark.parametrize("path", ["endless", "/tmp/endless", "/dev/shm/endless"])
def test_endless_writing(small, path):
    result = small.run(f"with open({path!r}, 'wb') as file:\n while True: file.write(bytes(2**20))")
    assert result.status == "limit"
    assert "disk limit" in str(result)
    printed(small, f"import os; os.remove({path!r})")
    assert_usable(small)


def test_files_get_at_most_half_of_the_default_memory(box):
    code = """
import os
sizes = map(os.statvfs, ['.', '/tmp', '/dev/shm'])
print(sum(size.f_blocks * size.f_frsize for size in sizes))
"""
    assert int(printed(box, code)) == 2 * GIB


@pytest.mark.only("script")
def test_the_default_memory_is_4_gib_with_no_swap(box):
    if psutil.virtual_memory().available < 6 * GIB:
        pytest.skip("This machine has too little free memory to reach the default limit.")
    code = """
import mmap, time
held = []
while len(held) < 20:
    held.append(mmap.mmap(-1, 2**28, mmap.MAP_PRIVATE | mmap.MAP_POPULATE))
    print(len(held) / 4)
    time.sleep(0.03)
time.sleep(30)
"""
    result = box.run(code, timeout=200)
    assert result.status == "out_of_memory"
    assert 3.5 <= float(result.stdout.split()[-1]) <= 4.75


@pytest.mark.only("script")
def test_the_default_is_256_processes(box):
    code = """
import itertools, threading, time
for count in itertools.count(1):
    threading.Thread(target=time.sleep, args=(600,)).start()
    print(count)
"""
    result = box.run(code)
    assert result.status == "limit"
    assert 230 < int(result.stdout.split()[-1]) < 256


@pytest.mark.only("script")
@pytest.mark.parametrize(("given", "cpus"), [({"cpus": 1}, 1), ({}, 2)])
def test_busy_processes_get_only_the_cpus_given(shared, given, cpus):
    if os.cpu_count() <= cpus:
        pytest.skip(f"A limit of {cpus} CPUs does not show on this machine.")
    code = """
import os, time
began = time.monotonic()
for _ in range(4):
    if os.fork() == 0:
        while time.monotonic() < began + 1:
            pass
        os._exit(0)
print(sum(sum(os.wait3(0)[2][:2]) for _ in range(4)) / (time.monotonic() - began))
"""
    assert float(printed(shared(**given), code)) < cpus * 1.3


@pytest.mark.only("script")
def test_blas_starts_no_more_threads_than_there_are_cpus(shared):
    code = """
import os, numpy
numpy.ones((500, 500)) @ numpy.ones((500, 500))
print(len(os.listdir('/proc/self/task')))
"""
    assert printed(shared(cpus=1), code) == "1"
