"""Engines that are reached over the network, and that can go away."""

import hashlib
import os
import subprocess
import sys
import threading
from pathlib import Path

import certifi
import pytest

from sandloop import Sandbox, SandboxError
from sandloop_executor.backends import docker, engine
from tests.sandloop_executor.backends.forwarder import Forwarder
from tests.sandloop_executor.observing import containers_of, label_of, printed, wait_until, within

MIB = 2**20


@pytest.fixture(params=["tcp", "tls"])
def remote(request, require, monkeypatch, tmp_path_factory):
    require("docker")
    engine_socket = os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
    if not Path(engine_socket).is_socket():
        pytest.skip("The engine has no socket here to forward to.")
    certificates = tmp_path_factory.mktemp("tls") if request.param == "tls" else None
    forwarder = Forwarder(engine_socket, certificates)
    monkeypatch.setenv("DOCKER_HOST", forwarder.address)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    if certificates:
        monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
        monkeypatch.setenv("DOCKER_CERT_PATH", str(certificates))
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", certifi.where())  # It must not count.
    yield forwarder
    forwarder.cut()


def test_files_go_in_and_out_of_an_engine_that_cannot_see_them(remote):
    large = os.urandom(MIB) * 65
    with Sandbox(image="minimal") as box:
        box.put("large", large)
        assert printed(box, "test ! -L large && head -c 9000000 large > part", "sh") == ""
        assert printed(box, "sha256sum < large", "sh")[:64] == hashlib.sha256(large).hexdigest()
        assert box.get("part") == large[:9_000_000]


@pytest.mark.parametrize("remote", ["tls"], indirect=True)
def test_exec_takes_a_checkout_to_the_engine_and_a_result_back(remote, tmp_path):
    (tmp_path / "in").write_text("in\n")
    flags = ["--image", "minimal", "--file", ".", "--expect", "out"]
    command = [sys.executable, "-P", "-m", "sandloop", "exec", *flags, "--", "sh", "-c"]
    requests = []
    remote.rewrite = lambda request: requests.append(request) or request
    done = subprocess.run([*command, "tee out < in; exit 3"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (3, b"in\n", b"")
    assert (tmp_path / "out").read_text() == "in\n"
    assert b"/containers/create" in b"".join(requests)


def test_a_cancel_gets_through_against_a_flood(remote):
    with Sandbox(image="minimal") as box:
        for _ in range(20):
            assert box.run("yes", "sh", on_output=lambda text: box.cancel()).status == "cancelled"
        assert printed(box, "print(1)") == "1"


def test_closing_leaves_no_thread_and_no_container(remote):
    threads, containers = set(threading.enumerate()), containers_of(os.getpid())
    with Sandbox(image="minimal"):
        [ours] = containers_of(os.getpid()) - containers
    assert ours not in containers_of(os.getpid())
    wait_until(lambda: not any(thread.daemon for thread in set(threading.enumerate()) - threads))


def test_an_engine_that_dies_in_a_block_gives_a_crash_and_then_an_error(remote, monkeypatch):
    before = containers_of(os.getpid())
    with Sandbox(image="minimal") as box:
        [ours] = containers_of(os.getpid()) - before
        printed(box, "echo 1 > earlier", "sh")
        with within(1):
            result = box.run("echo began; sleep 600", "sh", on_output=lambda text: remote.cut())
        assert (result.status, result.output) == ("crashed", "began\n")
        with pytest.raises(SandboxError, match=f"{remote.address}.*refused"):
            box.run("print(1)")
        assert box.get("earlier") == b"1\n"
    monkeypatch.undo()
    wait_until(lambda: ours not in containers_of(os.getpid()))


def test_a_container_whose_owner_died_before_starting_it_is_swept(remote):
    asked_to_start = threading.Event()

    def hold_back_the_start(request):
        if b"/start " in request:
            asked_to_start.set()
        return b"" if asked_to_start.is_set() else request

    remote.rewrite = hold_back_the_start
    program = "from sandloop import Sandbox; Sandbox(image='minimal').start()"
    with subprocess.Popen([sys.executable, "-c", program]) as owner:
        asked_to_start.wait(60)
        owner.kill()
    remote.rewrite = bytes
    api = engine.connect().api
    docker.sweep(api, label_of(owner.pid))
    assert len(containers_of(owner.pid)) == 1, "one this young may be about to start"
    docker.sweep(api, label_of(owner.pid), older_than=0)
    assert not containers_of(owner.pid)
