"""The system call filter, and starts that fail."""

import asyncio
import errno
import os
import platform
import subprocess
import sys

import psutil
import pytest

from sandloop import AsyncSandbox, Sandbox, SandboxError
from tests.sandloop_executor.observing import cgroups_of, printed

# Each is harmless, and is open to any user where there is no filter.
CALLS = {
    "ptrace": ("libc.ptrace(0, 0, 0, 0)", errno.EPERM),
    "unshare": ("libc.unshare(0)", errno.EPERM),
    "process_vm_readv": ("libc.process_vm_readv(os.getpid(), 0, 0, 0, 0, 0)", errno.EPERM),
    "clone with a user namespace": ("libc.syscall(CLONE, 0x10000011, 0, 0, 0, 0)", errno.EPERM),
    "clone3": ("libc.syscall(435, 0, 0)", errno.ENOSYS),
    "io_uring_setup": ("libc.syscall(425, 0, 0)", errno.EPERM),
    "a socket of a rare family": ("libc.socket(38, 5, 0)", errno.EPERM),
}


@pytest.fixture(autouse=True)
def _native(require):
    require("native")


@pytest.fixture(scope="module")
def box():
    box = Sandbox(backend="native")
    yield box
    box.close()


@pytest.mark.parametrize("name", CALLS)
def test_the_filter_refuses(box, name):
    call, error = CALLS[name]
    code = f"""
import ctypes, os
libc, CLONE = ctypes.CDLL(None, use_errno=True), {56 if platform.machine() == "x86_64" else 220}
print({call}, ctypes.get_errno())
"""
    assert printed(box, code) == f"-1 {error}"


def test_the_filter_leaves_ordinary_programs_alone(box):
    code = """
import concurrent.futures as futures, multiprocessing, socket, subprocess
multiprocessing.set_start_method('fork')
with socket.create_server(('127.0.0.1', 0)) as server:
    socket.create_connection(server.getsockname()).close()
with futures.ProcessPoolExecutor(2) as processes, futures.ThreadPoolExecutor() as threads:
    print(processes.submit(abs, -1).result(), end=' ')
    print(threads.submit(subprocess.getoutput, 'echo 2').result())
"""
    assert printed(box, code) == "1 2"


def traces():
    return cgroups_of(os.getpid()) | set(psutil.Process().children())


def test_a_bubblewrap_that_is_refused_is_explained(monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    before = traces()
    with pytest.raises(SandboxError, match=r"bwrap: No permissions\n.*create namespaces"):
        Sandbox(backend="native").start()
    assert traces() <= before


@pytest.mark.parametrize("steps", range(1, 8))
def test_a_start_that_is_cancelled_at_any_step_leaves_nothing(steps):
    async def main():
        starting = asyncio.create_task(AsyncSandbox(backend="native").start())
        for _ in range(steps):
            await asyncio.sleep(0)
        starting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await starting

    before = traces()
    asyncio.run(main())
    assert traces() <= before


def test_a_home_folder_on_the_way_to_the_interpreter_stays_hidden(require, tmp_path):
    require("native")
    local = tmp_path / ".local"
    for folder in ("bin", "share"):
        (local / folder).mkdir(parents=True)
        (local / folder / "token").write_text("secret")
    (local / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    subprocess.run(
        [local / "bin/python3", "-m", "venv", "--without-pip", tmp_path / "env"], check=True
    )
    look = f"import glob; print(glob.glob('{local}/*/token'), 'ran')"
    code = f"from sandloop import Sandbox; print(Sandbox(backend='native').run({look!r}))"
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert (
        subprocess.check_output([tmp_path / "env/bin/python", "-c", code], env=env) == b"[] ran\n"
    )
