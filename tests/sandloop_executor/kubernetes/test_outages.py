"""An API server that is down or busy, played on loopback."""

import asyncio
import base64
import json
import ssl
import sys
import time

import pytest
import trustme
from lightkube.config import client_adapter

from sandloop import AsyncSandbox, Sandbox, SandboxError, SandboxLostError
from sandloop.diagnostics import examine_backends
from sandloop_executor.backends.kubernetes import api, pod
from sandloop_executor.bridge import block_on
from tests.sandloop_executor.backends.stand_in import serving

BUSY = (503, {"message": "starting up"})
ENDED = {"containerStatuses": [{"state": {"terminated": {"exitCode": 0}}}]}


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(api, "_PAUSES", (0, None))
    monkeypatch.setattr(pod, "_OUTAGE_PAUSE", 0.01)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def configure(tmp_path, monkeypatch):
    def configure(cluster, user):
        config = {
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": cluster}],
            "users": [{"name": "a", "user": user}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))

    return configure


@pytest.fixture
def server(configure):
    """It hangs up, until it is given an `answer`."""
    with serving(lambda request: None) as server:
        configure({"server": f"http://{server.address}"}, {"token": "a"})
        server.creations = lambda: sum(it.method == "POST" for it in server.requests)
        yield server


def start(**options):
    Sandbox(backend="kubernetes", **options).start()


def test_an_outage_is_waited_out_and_a_pod_that_gave_up_meanwhile_is_lost(server):
    failures = {"POST": [BUSY, *[None] * 5], "GET": [None] * 5}
    made, heard = {}, []

    def answer(request):
        if request.method == "DELETE" or "labelSelector" in request.query:
            return 200, {"items": [], "metadata": {}}
        if "watch" in request.query:
            return None
        if failures[request.method]:
            return failures[request.method].pop(0)
        if request.method == "POST":
            made.update(json.loads(request.body), status={})
            made["metadata"]["resourceVersion"] = "1"
            return 201, made
        return 200, made | {"status": ENDED}

    server.answer = answer
    with pytest.raises(SandboxLostError, match="could not be reached"):
        start(on_progress=heard.append)
    assert server.creations() == 7
    assert (heard[0].job, heard[-1].done) == ("Waiting for the cluster", True)
    assert server.requests[-1].method == "DELETE"


def test_a_cluster_that_has_never_answered_is_not_waited_for(server):
    with pytest.raises(SandboxError, match="cannot be reached"):
        start()
    assert server.creations() == 2


def test_an_outage_that_lasts_is_waited_for_only_once(server):
    server.answer = lambda request: BUSY
    for _ in range(2):
        before = server.creations()
        with pytest.raises(SandboxError, match="starting up"):
            start(start_timeout=0.1)
        time.sleep(0.1)  # The outage is then that old, however late the first request was.
    assert server.creations() - before == 2


def test_the_wait_can_be_cancelled(server):
    server.answer = lambda request: BUSY

    async def main():
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        box = AsyncSandbox(
            backend="kubernetes",
            on_progress=lambda it: it.done or loop.call_soon_threadsafe(task.cancel),
        )
        await box.start()

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())


def test_a_busy_server_gets_the_pause_that_it_asks_for(server, monkeypatch):
    replies, pauses, sleep = [(404, {}), (429, {}, {"Retry-After": 3})], [], asyncio.sleep
    server.answer = lambda request: replies.pop()
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: pauses.append(seconds) or sleep(0))
    assert block_on(api.pods_in(None).get("absent")) is None
    assert 3 in pauses


def test_an_empty_page_is_not_the_end_of_a_list(server):
    pages = {
        None: {"items": [], "metadata": {"continue": "2"}},
        "2": {"items": ["a pod"], "metadata": {}},
    }
    server.answer = lambda request: (200, pages[request.query.get("continue")])
    assert block_on(api.pods_in(None).find())[0] == ["a pod"]


def test_the_doctor_tries_a_cluster_that_is_asked_for(server):
    server.answer = lambda request: (403, {"message": "cannot create pods"})

    async def findings():
        return [it async for it in examine_backends({"backend": "kubernetes"})]

    [finding] = asyncio.run(findings())
    assert (finding.state, "sandboxes.yaml" in finding.detail) == ("broken", True)


def test_certificates_in_a_kubeconfig_need_no_file_that_is_still_open(configure, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    client = authority.issue_cert("me.test")

    def data(blob):
        return base64.b64encode(blob.bytes()).decode()

    monkeypatch.setattr(client_adapter, "FileStr", lambda data: data and pytest.fail("kept open"))
    with serving(lambda request: (200, {"kind": "Pod"}), tls) as server:
        configure(
            {
                "server": f"https://{server.address}",
                "certificate-authority-data": data(authority.cert_pem),
            },
            {
                "client-certificate-data": data(client.cert_chain_pems[0]),
                "client-key-data": data(client.private_key_pem),
            },
        )
        assert block_on(api.pods_in(None).get("a")) == {"kind": "Pod"}


def test_a_plug_in_is_found_beside_the_kubeconfig(server, configure, tmp_path):
    (plugin := tmp_path / "log-in").write_text(
        f'#!{sys.executable}\nprint(\'{{"status": {{"token": "a"}}}}\')'
    )
    plugin.chmod(0o700)
    command = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./log-in"}
    configure({"server": f"http://{server.address}"}, {"exec": command})
    server.answer = lambda request: (200, {"kind": "Pod"})
    assert block_on(api.pods_in(None).get("a")) == {"kind": "Pod"}
