"""Each way in which a cluster says no, or takes a pod away."""

import json
import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from sandloop import ImageError, SandboxError, SandboxLostError
from sandloop_executor.backends.kubernetes import stream
from tests.rig import cluster
from tests.sandloop_executor.observing import printed, wait_until

pytestmark = pytest.mark.cluster

WAIT = "echo; sleep 100"


@pytest.fixture
def refusal(new):
    """`refusal(**options)` gives the error of a start that is not worth trying again."""

    def refusal(**options):
        with pytest.raises(SandboxError) as raised:
            new(**options)
        assert not isinstance(raised.value, SandboxLostError)
        assert cluster.pods_of(os.getpid()) == []
        return raised

    return refusal


def test_a_forbidden_request(refusal):
    refusal(namespace="default").match(r'(?s)"user" cannot create resource "pods".*sandboxes\.yaml')


def test_a_user_who_may_not_exec(refusal, namespace):
    here = ("-n", namespace)
    cluster.kubectl(*here, "delete", "rolebinding", "all")
    cluster.kubectl(*here, "create", "role", "pods", "--verb=*", "--resource=pods")
    cluster.kubectl(*here, "create", "rolebinding", "pods", "--role=pods", "--user=user")
    refusal(namespace=namespace).match(r'(?s)cannot \w+ resource "pods/exec".*sandboxes\.yaml')
    assert cluster.pods(*here) == []


def test_a_wrong_token(refusal, reconfigure):
    reconfigure(user={"token": "made-up"})
    refusal().match(r"Unauthorized\nLog in")


def test_a_quota(new, refusal, namespace):
    cluster.kubectl("-n", namespace, "create", "quota", "small", "--hard=limits.memory=1Gi")
    wait_until(lambda: "0/1Gi" in cluster.kubectl("-n", namespace, "get", "quota"))
    refusal(namespace=namespace).match(r"(?s)exceeded quota: small.*lower `memory`")
    assert printed(new(namespace=namespace, memory="1g"), "print(1)") == "1"


def test_an_image_that_cannot_be_pulled(refusal):
    raised = refusal(image="127.0.0.1:5000/absent:1")  # The node's own loopback.
    assert raised.type is ImageError
    raised.match(r"(?s)could not pull the image 127.0.0.1:5000/absent:1.*imagePullSecrets")


def test_an_image_without_python(refusal):
    refusal(image="pause:1").match(r"(?s)did not start in pause:1.*needs Python 3\.9")


def test_an_unknown_runtime_class(refusal):
    refusal(runtime="absent").match(r'(?s)RuntimeClass "absent" not found.*get runtimeclass')


def test_a_pod_that_cannot_be_scheduled(refusal):
    heard = []
    template = {"spec": {"nodeSelector": {"disk": "absent"}}}
    raised = refusal(pod_template=template, start_timeout=3, on_progress=heard.append)
    raised.match(r"(?s)could not be scheduled in 3 s: .*node affinity/selector.*start_timeout")
    assert ("0/1 nodes" in heard[0].detail, heard[-1].done) == (True, True)


def test_a_place_that_could_fill_the_nodes_disk(refusal, alter_pods):
    alter_pods(lambda spec: spec["containers"][0].update(terminationMessagePath="/dev/open"))
    refusal().match("could write to /dev/open with no limit")


def test_a_cluster_that_is_not_there(refusal, reconfigure):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        reconfigure(server=f"127.0.0.1:{reserved.getsockname()[1]}")
        refusal().match(r"cluster at https://127.0.0.1:\d+/? cannot be reached")


def test_an_eviction(new):
    box = new()
    [name] = (pod["metadata"]["name"] for pod in cluster.pods_of(os.getpid()))
    eviction = json.dumps(
        {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    )
    path = f"/api/v1/namespaces/sandloop-sandboxes/pods/{name}/eviction"

    def evict(_):
        cluster.kubectl("create", "--raw", path, "--filename=-", stdin=eviction)

    with pytest.raises(SandboxLostError, match=r"it was evicted \(Eviction API"):
        box.run(WAIT, "sh", on_output=evict)
    assert printed(box, "print(1)") == "1"


def test_the_deadline(new):
    box = new(pod_template={"spec": {"activeDeadlineSeconds": 8}})
    with pytest.raises(SandboxLostError, match="reached its deadline"):
        box.run(WAIT, "sh", timeout=120)


def test_a_broken_connection(wire, new):
    box = new()
    with pytest.raises(SandboxLostError, match="the connection to it broke"):
        box.run(WAIT, "sh", on_output=lambda _: wire.cut())
    assert printed(box, "print(1)") == "1"


@pytest.mark.parametrize(("timeout", "silence"), [(60, 2), (1, 60)])
def test_a_connection_that_hangs(wire, new, monkeypatch, timeout, silence):
    monkeypatch.setattr(stream, "BEAT", 1)
    monkeypatch.setattr(stream, "LONGEST_SILENCE", silence)
    box = new()
    with pytest.raises(SandboxLostError, match="the connection to it broke"):
        box.run(WAIT, "sh", timeout=timeout, on_output=lambda _: wire.hang())
    assert cluster.pods_of(os.getpid()) == []


def test_code_that_has_the_kernel_kill_the_guest_is_not_excused(new):
    code = """
import resource, time
resource.prlimit(1, resource.RLIMIT_CPU, (0, 0))
while True: print('work for the guest')
"""
    assert new().run(code).status == "crashed"


def test_memory_is_named_when_the_guest_is_killed_too(new):
    """Under cgroup v2 a node kills the whole container. Here the guest is made the first choice."""
    box = new(memory="128m")
    user = int(printed(box, "id -u", "sh"))
    code = """
import os, time
os.write(1, b'ready')
while open('/proc/1/oom_score_adj').read() != '1000\\n':
    time.sleep(0.01)
hog = os.memfd_create('hog')
while True: os.write(hog, bytes(2**16))
"""

    def choose_the_guest(_):
        for process in sorted(psutil.process_iter(), key=lambda it: -it.create_time()):
            with suppress(OSError, psutil.Error):
                if process.uids().real == user:
                    is_guest = "\t1\nNSpgid" in Path(f"/proc/{process.pid}/status").read_text()
                    Path(f"/proc/{process.pid}/oom_score_adj").write_text(
                        "1000" if is_guest else "0"
                    )

    result = box.run(code, on_output=choose_the_guest)
    assert (result.status, "the node ended all of it" in str(result)) == ("out_of_memory", True)
    assert printed(box, "print(1)") == "1"


def test_a_token_that_has_been_revoked_is_renewed(new, namespace, reconfigure, tmp_path):
    def issue():
        cluster.kubectl("-n", namespace, "create", "serviceaccount", "runner")
        token = cluster.kubectl("-n", namespace, "create", "token", "runner")
        (tmp_path / "answer").write_text(json.dumps({"status": {"token": token}}))

    binding = ("runner", "--clusterrole=cluster-admin", f"--serviceaccount={namespace}:runner")
    cluster.kubectl("-n", namespace, "create", "rolebinding", *binding)
    code = (
        f"import os; os.chdir({str(tmp_path)!r}); print(open('answer').read()); os.remove('answer')"
    )
    version = "client.authentication.k8s.io/v1"
    reconfigure(
        user={"exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", code]}}
    )
    issue()
    box = new(namespace=namespace)
    cluster.kubectl("-n", namespace, "delete", "serviceaccount", "runner")
    issue()
    # The server believes a token for some seconds more.
    wait_until(lambda: box.restart() or not (tmp_path / "answer").exists(), patience=60)
    assert printed(box, "print(1)") == "1"
