"""What code cannot reach, with no option given."""

import os
import socket
from pathlib import Path

import pytest

from tests.sandloop_executor.observing import printed

pytestmark = pytest.mark.isolating

ROUTES = """
print({line.split()[-1] for line in open('/proc/net/if_inet6')} - {'lo'}, end=' ')
print(len(open('/proc/net/route').readlines()[1:]))
"""
DEVICE = """
import socket
print(socket.socket().getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16))
"""


def test_there_is_no_network(box, backend):
    if backend == "kubernetes":  # A pod has routes. kubernetes/test_network.py tries to use them.
        assert printed(box, DEVICE) == r"b'lo\x00'"
    else:
        assert printed(box, ROUTES) == "set() 0"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = box.run(f"import socket; socket.create_connection({listener.getsockname()})")
        assert "ConnectionRefusedError" in result.stderr


def test_the_user_is_not_root_and_can_gain_nothing(box):
    lines = printed(box, "print(open('/proc/self/status').read())").splitlines()
    status = {line.split(":")[0]: set(line.split()[1:]) for line in lines}
    assert "0" not in status["Uid"] | status["Gid"] | status["Groups"]
    assert all(status[f"Cap{kind}"] == {"0" * 16} for kind in ("Inh", "Prm", "Eff", "Bnd", "Amb"))
    assert status["NoNewPrivs"] == {"1"}


@pytest.mark.only("script")
def test_the_user_is_not_the_hosts_root_under_another_name(box):
    code = "import os; print(oct(os.stat(path).st_mode), os.access(path, os.R_OK))"
    assert printed(box, f"path = '/proc/vmallocinfo'; {code}") == "0o100400 False"


@pytest.mark.only("script")
def test_only_the_work_directory_and_temporary_folders_can_be_written(box):
    code = """
import os, sys
mounts = {line.split()[1] for line in open('/proc/mounts')}
for folder in sorted({*mounts, *sys.path, sys.prefix, '/usr', '/etc', '/var/tmp', '/tmp'}):
    try:
        open(f'{folder}/probe', 'x').close()
        os.remove(f'{folder}/probe')
        print('work' if folder == os.getcwd() else folder)
    except OSError:
        pass
"""
    writable = {folder for folder in printed(box, code).split() if not folder.startswith("/tmp/")}
    assert writable - {"/dev/mqueue"} == {"work", "/tmp", "/dev/shm"}


def test_the_hosts_files_and_variables_are_absent(new, monkeypatch, tmp_path):
    monkeypatch.setenv("SOME_API_KEY", "made-up-secret")
    (tmp_path / "private.txt").write_text("private")
    box = new()
    everything = printed(box, "env; cat /proc/[0-9]*/environ 2>/dev/null; true", "sh")
    assert "PATH=" in everything
    assert "made-up-secret" not in everything
    paths = [str(path) for path in (tmp_path, __file__, *Path.home().glob(".*rc"))]
    assert printed(box, f"import os; print(list(filter(os.path.exists, {paths})))") == "[]"
    assert printed(box, "echo $HOME", "sh") != str(Path.home())


def test_the_hosts_processes_are_absent(box):
    commands = printed(box, r"cat /proc/[0-9]*/cmdline | tr '\0' ' '", "sh")
    assert "python" in commands
    assert Path(f"/proc/{os.getpid()}/cmdline").read_text().replace("\0", " ") not in commands


def test_a_block_cannot_open_the_stream_or_the_guests_memory(box):
    for attempt in ("os.readlink('/proc/1/fd/0')", "open('/proc/1/mem', 'rb')"):
        assert "PermissionError" in box.run(f"import os; {attempt}").stderr


@pytest.mark.only("script")
def test_no_new_namespace_can_be_made(box):
    assert printed(box, "import ctypes; print(ctypes.CDLL(None).unshare(0x10000000))") == "-1"
