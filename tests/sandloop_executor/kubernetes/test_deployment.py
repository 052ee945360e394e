"""The service, built from deploy/Dockerfile and deployed from deploy/kubernetes."""

import io
import json
import os
import secrets
import tarfile
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
from docker.utils import exclude_paths

from sandloop_executor.backends import engine
from sandloop_executor.images.builder import remove_stage
from sandloop_executor.images.pip_settings import pip_files, proxy_arguments
from tests.rig import cluster
from tests.rig.model_server import ModelServer
from tests.rig.yahoo import YahooStandIn
from tests.sandloop.cli.test_stock_chart import OUTDATED, PRICES, RIGHT, TASK
from tests.sandloop_executor.observing import wait_until

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(1800)]

PROJECT = Path(__file__).parents[3]
ACCOUNT = "system:serviceaccount:sandloop:sandloop"


def build_image(tag):
    context, ignored = io.BytesIO(), (PROJECT / ".dockerignore").read_text().splitlines()
    with tarfile.open(fileobj=context, mode="w") as archive:
        for name in exclude_paths(str(PROJECT), ignored, "deploy/Dockerfile"):
            archive.add(PROJECT / name, name, recursive=False)
        for name, content in pip_files().items():
            (entry := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    context.seek(0)
    client = engine.connect()
    try:
        client.images.build(
            fileobj=context,
            custom_context=True,
            dockerfile="deploy/Dockerfile",
            buildargs={"BASE": cluster.small_image(), **proxy_arguments()},
            network_mode="host",
            tag=tag,
            forcerm=True,
        )
    finally:
        remove_stage(client, "service")


def service_image():
    """A build takes minutes, so SERVICE_IMAGE may name one that was made earlier."""
    if tag := os.environ.get("SERVICE_IMAGE"):
        cluster.script("load", tag)
        return tag
    build_image(tag := f"sandloop-service:{secrets.token_hex(4)}")
    try:
        cluster.script("load", tag)
    finally:
        engine.connect().images.remove(tag)
    return tag


def deploy(folder, image, variables):
    """As the manual says, with a folder of this machine's as the volume."""
    overlay = {
        "resources": [os.path.relpath(PROJECT / "deploy/kubernetes", folder)],
        "images": [
            {"name": "registry.example.com/sandloop-service", "newName": "sandloop-service"}
            | {"newTag": image.partition(":")[2]}
        ],
        "configMapGenerator": [
            {"name": "sandloop", "namespace": "sandloop", "behavior": "replace"}
            | {"literals": [f"SANDBOX_IMAGE={cluster.default_image()}"]}
        ],
    }
    (folder / "kustomization.yaml").write_text(json.dumps(overlay))
    volume = {"capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"]}
    volume["hostPath"] = {"path": str(folder / "data")}
    cluster.create(
        {
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": {"name": "store"},
            "spec": volume,
        }
    )
    cluster.kubectl("apply", "--kustomize", str(folder))
    literals = [f"--from-literal={name}={value}" for name, value in variables.items()]
    cluster.kubectl("-n", "sandloop", "create", "secret", "generic", "sandloop", *literals)


def undeploy():
    cluster.kubectl(
        "-n", "sandloop", "delete", "deployment,replicaset,secret,pod", "--all", "--force"
    )
    # No controller runs here to let go of them.
    for what in ("persistentvolumeclaim/store", "persistentvolume/store"):
        cluster.kubectl("-n", "sandloop", "patch", what, "-p", '{"metadata": {"finalizers": null}}')
        cluster.kubectl("-n", "sandloop", "delete", what)


def address_of_the_service():
    def ready():
        for pod in cluster.pods("-n", "sandloop"):
            if any(it["ready"] for it in pod["status"].get("containerStatuses", ())):
                return f"http://{pod['status']['podIP']}:8765"
        return None

    return wait_until(ready, patience=150)


def seen_from_pods(url):
    return cluster.Wire(("127.0.0.1", urlsplit(url).port), cluster.HOST_ADDRESS)


def may(*request):
    answer = cluster.kubectl("auth", "can-i", "--list", f"--as={ACCOUNT}", *request)
    return {
        line.split()[0]
        for line in answer.splitlines()[1:]
        if line[0] != " " and "selfsubject" not in line
    }


def test_the_deployed_service_runs_the_stock_task_in_a_pod_and_keeps_it(tmp_path, request):
    image, token = service_image(), secrets.token_hex(16)
    (tmp_path / "data").mkdir()
    (tmp_path / "data").chmod(0o777)
    with (
        ModelServer([OUTDATED, RIGHT]) as model,
        YahooStandIn(PRICES) as yahoo,
        seen_from_pods(model.base_url) as to_model,
        seen_from_pods(yahoo.env["HTTPS_PROXY"]) as to_yahoo,
        httpx2.Client(
            headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False
        ) as http,
    ):
        (tmp_path / "data/ca.pem").write_bytes(Path(yahoo.env["SSL_CERT_FILE"]).read_bytes())
        variables = {
            "SANDLOOP_TOKEN": token,
            "OPENAI_MODEL": "scripted",
            "OPENAI_BASE_URL": f"http://{to_model.authority}/v1",
            "HTTPS_PROXY": f"http://{to_yahoo.authority}",
            "SSL_CERT_FILE": "/data/ca.pem",
        }
        request.addfinalizer(undeploy)
        deploy(tmp_path, image, variables)
        service = address_of_the_service()
        assert may("-n", "sandloop-sandboxes") == {"pods", "pods/exec"}
        assert may("-n", "sandloop") == set()
        assert httpx2.get(f"{service}/v1/runs", trust_env=False).status_code == 401

        run = http.post(f"{service}/v1/runs", json={"task": TASK, "expect": ["chart.png"]}).json()
        http.get(f"{service}/v1/runs/{run['id']}/events")
        assert yahoo.requests
        inside = http.post(f"{service}/v1/executions", json={"code": "id -u", "language": "sh"})
        assert int(inside.json()["stdout"]) >= 1_000_000

        cluster.kubectl("-n", "sandloop", "delete", "pods", "--all")
        service = address_of_the_service()
        result = http.get(f"{service}/v1/runs/{run['id']}").json()
        assert (result["status"], result["turns"]) == ("verified", 2), result
        chart = http.get(f"{service}/v1/runs/{run['id']}/files/chart.png")
        assert chart.content.startswith(b"\x89PNG")
