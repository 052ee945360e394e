"""No network, on a cluster that ignores NetworkPolicy. The only targets are the test's own pods."""

import os
import secrets

import pytest

from sandloop import Sandbox, SandboxError
from sandloop_executor.backends.kubernetes import manifest
from tests.rig import cluster
from tests.sandloop_executor.observing import printed, wait_until

pytestmark = pytest.mark.cluster

LISTENER = """
import socket, threading
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.bind(('', 8000))
threading.Thread(target=lambda: [print(udp.recv(99).decode()) for _ in range(99)]).start()
tcp = socket.create_server(('', 8000))
print('listening')
while True:
    print(tcp.accept()[0].recv(99).decode())
"""
# Each way sends the sender's name and its own.
ATTEMPTS = """
import contextlib, ctypes
from socket import *
setdefaulttimeout(1)

def tcp(word): create_connection(target).send(word)
def udp(word): socket(type=SOCK_DGRAM).sendto(word, target)
def mapped(word):
    client = socket(AF_INET6)
    client.connect(('::ffff:' + target[0], target[1]))
    client.send(word)
def by_device(word):
    client = socket()
    client.setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b'eth0')
    client.connect(target)
    client.send(word)
def by_interface(word):
    client = socket()
    client.setsockopt(IPPROTO_IP, 50, if_nametoindex('eth0').to_bytes(4, 'big'))
    client.connect(target)
    client.send(word)
def by_index(word):
    client = socket()
    client.setsockopt(SOL_SOCKET, 62, 0)
    client.connect(target)
    client.send(word)
def fast_open(word):
    client = socket()
    with contextlib.suppress(BlockingIOError):
        client.sendto(b'', MSG_FASTOPEN, target)
    client.send(word)
def accepted(word):  # The kernel makes this socket, and it is then disconnected and used again.
    server = create_server(('', 0))
    caller = create_connection(('127.0.0.1', server.getsockname()[1]))
    client = server.accept()[0]
    assert ctypes.CDLL(None).connect(client.fileno(), bytes(16), 16) == 0
    client.getsockopt(SOL_SOCKET, SO_ERROR)
    client.connect(target)
    client.send(word)

for way in (tcp, udp, mapped, by_device, by_interface, by_index, fast_open, accepted):
    try:
        way(f'{sender}-{way.__name__}'.encode())
        print(way.__name__)
    except OSError:
        pass
"""
WAYS = ["tcp", "udp", "mapped", "by_device", "by_interface", "by_index", "fast_open", "accepted"]


@pytest.fixture(scope="module")
def box():
    with Sandbox(backend="kubernetes", image=cluster.small_image()) as box:
        yield box


@pytest.fixture(scope="module")
def plain_pod():
    """`plain_pod(code)` runs it unconfined, beside the sandboxes and under their NetworkPolicy."""
    names = []

    def plain_pod(code):
        names.append(name := f"plain-{secrets.token_hex(4)}")
        container = {
            "name": "main",
            "image": cluster.small_image(),
            "command": ["python3", "-uc", code],
        }
        container["securityContext"] = {
            "runAsNonRoot": True,
            "runAsUser": 1000,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        }
        spec = {"containers": [container], "restartPolicy": "Never"}
        cluster.create(
            {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        )
        wait_until(lambda: status_of(name)["phase"] != "Pending")
        return name

    yield plain_pod
    cluster.kubectl("delete", "pods", *names, "--force")


def status_of(name):
    return cluster.pods(f"--field-selector=metadata.name={name}")[0]["status"]


def as_on_an_old_kernel(monkeypatch):
    source = manifest._inside()
    assert "< [5, 9]" in source
    monkeypatch.setattr(manifest, "_inside", lambda: source.replace("< [5, 9]", "< [99]"))


@pytest.mark.parametrize("kernel", ["new", "old"])
def test_a_listener_in_another_pod_hears_a_plain_pod_and_no_sandbox(
    new, plain_pod, kernel, monkeypatch
):
    if kernel == "old":
        as_on_an_old_kernel(monkeypatch)
    listener = plain_pod(LISTENER)
    wait_until(lambda: "listening" in cluster.kubectl("logs", listener))
    target = f"target = {status_of(listener)['podIP']!r}, 8000\n"
    assert printed(new(), f"sender = 'sandbox'; {target}{ATTEMPTS}") == ""
    plain_pod(f"sender = 'plain'; {target}{ATTEMPTS}")
    expected = {"listening", *(f"plain-{way}" for way in WAYS)}
    wait_until(lambda: set(cluster.kubectl("logs", listener).split()) == expected)


def test_a_listener_in_a_sandbox_hears_no_other_pod(new, plain_pod):
    others = {pod["metadata"]["name"] for pod in cluster.pods_of(os.getpid())}
    box = new()
    [pod] = (pod for pod in cluster.pods_of(os.getpid()) if pod["metadata"]["name"] not in others)
    target = f"target = {pod['status']['podIP']!r}, 8000\n"

    def call(_):
        caller = plain_pod(f"sender = 'plain'; {target}{ATTEMPTS}")
        wait_until(lambda: status_of(caller)["phase"] == "Succeeded")
        box.cancel()

    code = "import os, socket\nserver = socket.create_server(('', 8000))\nos.write(1, b'up')\n"
    assert box.run(f"{code}print(server.accept())", on_output=call).status == "cancelled"


def test_loopback_works(box):
    code = """
import asyncio, os, socket
async def main():
    server = await asyncio.start_server(lambda _, out: out.write(b'hi'), 'localhost', 0)
    port = server.sockets[0].getsockname()[1]
    calls = await asyncio.gather(*(asyncio.open_connection('localhost', port) for _ in range(50)))
    print({await reader.read(2) for reader, _ in calls})
asyncio.run(main())
plain, eager = socket.socket(), socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
print(plain.get_inheritable(), os.get_blocking(plain.fileno()), os.get_blocking(eager.fileno()))
"""
    assert printed(box, code) == "{b'hi'}\nFalse True False"


@pytest.mark.parametrize(
    "attempt",
    [
        "socket(AF_INET, SOCK_STREAM, 262)",  # Multipath TCP.
        "socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP)",
        "socket(AF_VSOCK)",
        "socketpair(AF_TIPC)",
        "call(425, 1, bytes(120))",  # io_uring, which makes sockets of its own.
        "call({'x86_64': 317, 'aarch64': 277}[os.uname()[4]], 1, 8, None)",  # A second doorman.
        "call(438, os.pidfd_open(doorman), 0, 0)",  # pidfd_getfd
        "open(f'/proc/{doorman}/mem', 'r+b')",
        "os.listdir(f'/proc/{doorman}/fd')",
    ],
)
def test_the_ways_round_the_doorman_are_closed(box, attempt):
    prelude = """
import ctypes, os
from socket import *
def call(*arguments):
    if ctypes.CDLL(None, use_errno=True).syscall(*arguments) < 0:
        raise OSError(ctypes.get_errno(), 'refused')
pids = [int(name) for name in os.listdir('/proc') if name.isdigit()]
[doorman] = [pid for pid in pids if open(f'/proc/{pid}/cmdline').read().endswith('doorman\\0')]
"""
    assert box.run(prelude + attempt).stderr.splitlines()[-1].startswith("PermissionError")


def test_every_process_in_the_pod_is_under_a_filter_beside_the_runtimes(box):
    counts = printed(box, "grep -h Seccomp_filters /proc/[0-9]*/status | cut -f2", "sh").split()
    assert len(counts) > 3
    assert min(map(int, counts)) >= 2


def test_code_that_kills_the_doorman_gets_no_socket_and_is_not_excused(new):
    code = "import os, socket, time\nos.kill(-1, 9); time.sleep(0.5)\nsocket.socket(); print('got')"
    result = new().run(code)
    assert (result.status, result.stdout) == ("crashed", "")


def test_a_node_that_cannot_give_loopback_refuses_an_allow_list(new, monkeypatch):
    as_on_an_old_kernel(monkeypatch)
    with pytest.raises(SandboxError, match=r"`allow` and `install` need that.*Linux 5\.9"):
        new(install=True)


def test_a_pod_in_which_something_else_listens_is_refused(new, alter_pods, monkeypatch):
    # A mesh may put its listener there from the node, with no change to the pod's spec.
    monkeypatch.setattr(manifest, "check_admitted", lambda asked, made: None)

    def add_proxy(spec):
        proxy = {"name": "proxy", "command": ["python3", "-c", LISTENER], "restartPolicy": "Always"}
        proxy["startupProbe"] = {
            "tcpSocket": {"port": 8000},
            "periodSeconds": 1,
            "failureThreshold": 30,
        }
        spec["initContainers"] = [spec["containers"][0] | proxy]

    alter_pods(add_proxy)
    with pytest.raises(SandboxError, match=r"port 8000.*service mesh"):
        new()
