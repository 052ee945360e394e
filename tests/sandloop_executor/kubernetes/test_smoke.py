"""The least that shows the backend at work on a real cluster."""

import os

import pytest

from sandloop import SandboxLostError
from tests.rig import cluster
from tests.rig.web import Site
from tests.sandloop_executor.observing import printed

pytestmark = pytest.mark.cluster


def test_a_pod_runs_blocks_is_replaced_when_lost_and_is_deleted(new):
    box = new(memory="256m")
    box.put("in.txt", "abc")
    result = box.run("print('private'); open('out.txt', 'w').write(open('in.txt').read()[::-1])")
    assert (result.output, box.get("out.txt")) == ("private\n", b"cba")
    assert box.run("hog = b'x' * 2**30").status == "out_of_memory"
    assert printed(box, "env | grep -i kubernetes; ls /var/run/secrets; true", "sh") == ""
    [name] = (pod["metadata"]["name"] for pod in cluster.pods_of(os.getpid()))
    assert cluster.kubectl("logs", name) == ""

    def delete(_):
        cluster.kubectl("delete", "pod", name, "--wait=false")

    with pytest.raises(SandboxLostError, match=f"{name} was lost: it was deleted"):
        box.run("echo; sleep 60", "sh", on_output=delete)
    assert printed(box, "cat out.txt", "sh") == "cba"
    box.close()
    assert cluster.pods_of(os.getpid()) == []


def test_an_allowed_host_is_reached_through_the_relay(new):
    with Site() as site:
        box = new(allow=[site.authority])
        code = f"import urllib.request as u; print(u.urlopen('http://{site.authority}/').status)"
        assert printed(box, code) == "200"
