"""Engines other than this machine's: newer, older, rootless, Podman, and those on Windows."""

import io
import json
import socket
import sys
import tarfile
import time

import pytest

from sandloop import ImageError, Sandbox, SandboxError
from sandloop_executor.backends import docker, engine
from sandloop_executor.backends.sockets import as_plain_socket
from sandloop_executor.images import build_image, builder, ensure_image, supply
from tests.sandloop_executor.backends.stand_in import serving

INFO = {
    "OSType": "linux",
    "ServerVersion": "29.0.0",
    "DefaultRuntime": "runc",
    "MemoryLimit": True,
    "PidsLimit": True,
}
PODMAN = INFO | {"BuildahVersion": "1.28", "CgroupVersion": "1", "Rootless": False}


@pytest.fixture
def server(monkeypatch, tmp_path):
    """`server.replies` has the reply, or a function of the request, for the end of each path."""
    replies = {
        "/_ping": (200, b"OK", {"Api-Version": "1.52"}),
        "/info": (200, INFO),
        "/containers/json": (200, []),
        "/images/json": (200, []),
        "/json": (200, {"Id": "sha256:1"}),
        "/containers/create": (201, {"Id": "1"}),
        "/attach": (500, {"message": "as far as it goes"}),
        "": (200, {}),
    }

    def answer(request):
        reply = replies[max(filter(request.path.endswith, replies), key=len)]
        return reply(request) if callable(reply) else reply

    with serving(answer) as server:
        server.replies = replies
        server.asked = lambda end: [it for it in server.requests if it.path.endswith(end)]
        monkeypatch.setenv("DOCKER_HOST", f"tcp://{server.address}")
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        # Builds here take a lock of their own, and do not ask pip for its settings.
        monkeypatch.setattr(supply.tempfile, "tempdir", str(tmp_path))
        monkeypatch.setattr(builder, "pip_files", dict)
        yield server


@pytest.mark.parametrize(
    ("info", "said"),
    [
        (INFO | {"OSType": "windows"}, "Switch it to Linux containers"),
        (INFO | {"MemoryLimit": False}, "cannot limit"),
        (INFO | {"PidsLimit": False}, "cannot limit"),
        (PODMAN | {"Rootless": True}, "cannot limit"),
    ],
)
def test_an_engine_that_cannot_hold_a_sandbox_gets_no_container(server, info, said):
    server.replies["/info"] = (200, info)
    with pytest.raises(SandboxError, match=said):
        Sandbox().start()
    assert not server.asked("/create")


def test_podman_is_asked_in_words_that_it_knows(server):
    rootless = {"Rootless": True, "CgroupVersion": "2", "MemoryLimit": False}
    server.replies["/info"] = (200, PODMAN | rootless)
    with pytest.raises(SandboxError, match="as far as it goes"):
        Sandbox(memory="64m").start()
    disks = json.loads(server.asked("/create")[0].body)["HostConfig"]["Tmpfs"]
    assert disks["/sandbox"] == f"rw,exec,nosuid,nodev,mode=1777,U,notmpcopyup,size={24 * 2**20}"
    assert disks["/var/tmp"] == disks["/run"] == "ro,notmpcopyup"
    assert server.asked("/v1.52/containers/1/attach")[0].query["detachKeys"] == ""


def test_a_runtime_that_podman_would_ignore_is_refused(server):
    server.replies["/info"] = (200, PODMAN)
    with pytest.raises(SandboxError, match="would use runc in place of runsc"):
        Sandbox(runtime="runsc").start()


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ("unknown or invalid runtime name: runsc", "docker info"),
        ("crun: executable file `python3` not found in $PATH", "no `python3`"),
        ('error finding executable "python3" in PATH [/bin]: no such file', "no `python3`"),
        ("no space left for my-python3-image", "no space left"),
    ],
)
def test_a_refusal_gets_the_right_remedy(server, message, said):
    server.replies["/containers/create"] = (400, {"message": message})
    with pytest.raises(SandboxError, match=said):
        Sandbox().start()


def test_a_sweep_goes_by_the_engines_clock(server):
    now = time.time() - 3600
    ages = {"old": ("created", 61), "young": ("created", 1), "busy": ("running", 99)}
    found = [{"Id": it, "State": state, "Created": now - age} for it, (state, age) in ages.items()]
    server.replies["/containers/json"] = (200, found)
    docker.sweep(engine.connect().api)
    assert [it.path for it in server.requests if it.method == "DELETE"] == ["/v1.52/containers/old"]


def test_a_context_that_does_not_exist_is_not_taken_for_the_default(monkeypatch, tmp_path):
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("DOCKER_CONTEXT", "absent")
    with pytest.raises(SandboxError, match="no such context"):
        engine.connect()


def test_ssh_names_the_package_that_it_needs(monkeypatch):
    if "paramiko" in sys.modules:
        pytest.skip("paramiko is installed.")
    monkeypatch.setenv("DOCKER_HOST", "ssh://engine.invalid")
    with pytest.raises(SandboxError, match="Install paramiko"):
        engine.connect()


def test_a_pipe_that_breaks_in_its_own_way_ends_the_stream():
    class Pipe:
        """Like the SDK's named pipe, whose errors are pywin32's."""

        def __init__(self):
            self.pieces = [b"last words"]
            self.settimeout = self.sendall = self.shutdown = lambda _: None

        def recv_into(self, buffer):
            buffer[:10] = self.pieces.pop()
            return 10

    with as_plain_socket(Pipe(), release=lambda: None) as stream:
        assert stream.makefile("rb").read() == b"last words"


def test_errors_are_read_without_the_deprecated_field(server):
    failure = (200, {"errorDetail": {"message": "\x1b[91mno space left\x1b[0m"}})
    server.replies |= {"/build": failure, "/images/create": failure, "/absent/json": (404, b"")}
    with pytest.raises(ImageError, match=r"\| no space left\n"):
        build_image(engine.connect(), "minimal")
    with pytest.raises(ImageError, match=r"could not be pulled: .*no space left"):
        ensure_image(engine.connect(), "absent")


def test_a_build_that_is_cut_off_has_failed(server):
    server.replies["/build"] = (200, b'{"stream": "Step 1/9"}\n', {"Content-Length": 999})
    with pytest.raises(ImageError, match="could not be prepared"):
        build_image(engine.connect(), "minimal")


def test_a_build_leaves_the_stage_of_another_machines_build(server, monkeypatch):
    def stage_of_a_build():
        build_image(engine.connect(), "minimal")
        request = server.asked("/build")[-1]
        stage = json.loads(request.query["buildargs"])["NAME"]
        with tarfile.open(fileobj=io.BytesIO(request.body)) as context:
            assert f"{stage}.txt" in context.getnames()
        return stage

    ours = stage_of_a_build()
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(socket, "gethostname", lambda: "elsewhere")
        theirs = stage_of_a_build()
    stages = {"ours": (ours, 0), "theirs": (theirs, 0), "stale": (theirs, 2 * 24 * 3600)}
    server.replies["/images/json"] = (
        200,
        [
            {"Id": it, "Labels": {builder.STAGE_LABEL: stage}, "Created": time.time() - age}
            for it, (stage, age) in stages.items()
        ],
    )
    stage_of_a_build()
    removed = [it.path.rpartition("/")[2] for it in server.requests if it.method == "DELETE"]
    assert removed == ["ours", "stale"]
