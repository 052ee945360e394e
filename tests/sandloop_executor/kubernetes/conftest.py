import os
import secrets
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from sandloop import Sandbox
from sandloop_executor.backends.kubernetes import manifest
from tests.rig import cluster
from tests.sandloop_executor.observing import wait_until


@pytest.fixture
def options():
    return {"backend": "kubernetes", "image": cluster.small_image()}


@pytest.fixture
def new(options):
    """`new(**options)` gives a sandbox that has started."""
    with ExitStack() as stack:
        yield lambda **more: stack.enter_context(Sandbox(**options | more))


@pytest.fixture
def namespace():
    """One of the test's own, in which the user may do anything."""
    name = f"test-{secrets.token_hex(4)}"
    cluster.kubectl("create", "namespace", name)
    cluster.kubectl(
        "-n", name, "create", "rolebinding", "all", "--clusterrole=cluster-admin", "--user=user"
    )
    wait_until(lambda: cluster.kubectl("-n", name, "get", "serviceaccounts", "--output=name"))
    yield name
    cluster.kubectl("-n", name, "delete", "pods", "--all", "--force")


@pytest.fixture
def reconfigure(tmp_path, monkeypatch):
    """`reconfigure(server=..., user=...)` changes the kubeconfig for this test."""
    config = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())

    def reconfigure(server=None, user=None):
        if server:
            config["clusters"][0]["cluster"]["server"] = f"https://{server}"
        if user:
            config["users"][0]["user"] = user
        (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))

    return reconfigure


@pytest.fixture
def wire(reconfigure):
    """All that goes to the API server goes through it."""
    with cluster.Wire((cluster.NODE_ADDRESS, 443)) as wire:
        reconfigure(server=wire.authority)
        yield wire


@pytest.fixture
def alter_pods(monkeypatch):
    """`alter_pods(change)` has `change` edit each pod's spec before it is asked for."""
    pod_for = manifest.pod_for

    def alter_pods(change):
        def altered(settings):
            change((pod := pod_for(settings))["spec"])
            return pod

        monkeypatch.setattr(manifest, "pod_for", altered)

    return alter_pods
