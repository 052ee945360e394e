"""A pod lasts as long as its owner, and no longer."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from sandloop import AsyncSandbox, SandboxLostError, batch
from sandloop_executor.backends.kubernetes import manifest, status, stream
from sandloop_executor.options import Settings
from tests.rig import cluster
from tests.sandloop_executor.observing import printed, wait_until

pytestmark = pytest.mark.cluster

PATIENCE = 8


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(manifest, "PATIENCE", PATIENCE)


def phases(namespace):
    return sorted(pod["status"]["phase"] for pod in cluster.pods("-n", namespace))


def test_an_idle_pod_lasts_though_its_owners_loop_is_blocked(options, impatient, monkeypatch):
    monkeypatch.setattr(stream, "BEAT", 0.5)

    async def main():
        async with AsyncSandbox(**options) as box:
            await box.run("echo same > /tmp/pod", "sh")
            time.sleep(PATIENCE + 2)
            return str(await box.run("cat /tmp/pod", "sh"))

    assert asyncio.run(main()) == "same"


def test_signs_of_life_do_not_cut_into_files_or_mistake_a_slow_reader(new, monkeypatch):
    monkeypatch.setattr(stream, "BEAT", 0.002)
    box = new()
    box.put("in", data := os.urandom(30_000_000))
    printed(box, "cp in out", "sh")
    assert box.get("out") == data
    monkeypatch.setattr(stream, "BEAT", 0.5)
    monkeypatch.setattr(stream, "LONGEST_SILENCE", 2)
    pauses = [6]
    code = "print('z' * 50_000_000)"
    assert box.run(code, on_output=lambda _: pauses and time.sleep(pauses.pop())).status == "ok"


def test_a_pod_whose_owner_falls_silent_ends_in_the_middle_of_a_block(new, impatient, monkeypatch):
    monkeypatch.setattr(stream, "BEAT", 600)
    with pytest.raises(SandboxLostError, match="heard nothing"):
        new().run("sleep 600", "sh")


def test_pods_whose_owner_died_before_exec_end_and_are_swept(new, options, namespace, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(manifest, "PATIENCE", 1)
        nowhere = {"spec": {"nodeSelector": {"disk": "absent"}}}
        for more in ({}, {"start_timeout": 1, "pod_template": nowhere}, {"pod_template": nowhere}):
            cluster.create(manifest.pod_for(Settings.of(options | more)), "-n", namespace)
    wait_until(lambda: phases(namespace) == ["Pending", "Pending", "Succeeded"])
    monkeypatch.setattr(status, "_LEFT_TO_ITS_OWNER", -1)
    new(namespace=namespace).close()
    assert phases(namespace) == ["Pending"]  # Its owner would still be waiting.


@pytest.mark.parametrize("delay", [0, 0.02, 0.3])
def test_a_start_that_is_cancelled_leaves_no_pod(options, delay):
    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(AsyncSandbox(**options).start(), delay)

    asyncio.run(main())
    assert cluster.pods_of(os.getpid()) == []


def test_a_template_and_a_runtime_class_reach_the_pod(new, namespace, tmp_path):
    kind = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "runc"}
    cluster.create(kind | {"metadata": {"name": namespace}})
    cluster.kubectl("-n", namespace, "create", "configmap", "data", "--from-literal=word=shared")
    (tmp_path / "pod.yaml").write_text("""
metadata: {labels: {team: data}}
spec:
  tolerations: [{key: dedicated, operator: Exists}]
  volumes: [{name: data, configMap: {name: data}}]
  containers:
    - resources: {requests: {cpu: 10m}}
      volumeMounts: [{name: data, mountPath: /data, readOnly: true}]
""")
    box = new(namespace=namespace, runtime=namespace, pod_template=tmp_path / "pod.yaml")
    assert printed(box, "cat /data/word", "sh") == "shared"
    [spec] = (pod["spec"] for pod in cluster.pods("-n", namespace, "--selector=team=data"))
    assert (spec["runtimeClassName"], spec["tolerations"][0]["key"]) == (namespace, "dedicated")
    assert spec["containers"][0]["resources"]["requests"] == {"cpu": "10m", "memory": "268435456"}


def test_one_pod_at_its_limit_of_processes_takes_none_from_another(new):
    full, other = new(processes=48), new(processes=48)
    code = "import threading, time\nfor _ in range(30): threading.Timer(9, int).start()\n"
    results = []

    def meanwhile(_):
        results.append(other.run(f"{code}import os; os._exit(0)").status)
        full.cancel()

    full.run(f"{code}print(end='up')", on_output=meanwhile)
    assert results == ["ok"]


@pytest.mark.timeout(900)
def test_a_batch_loses_no_result_to_deleted_pods(options, namespace, tmp_path):
    jobs = [{"id": str(n), "code": f"print({n} ** 2); exit({n} % 50 == 7)"} for n in range(200)]
    delete = f"{cluster.SCRIPT} kubectl -n {namespace} delete pods --all --wait=false"
    deleting = f"for force in '' --force '' --force; do sleep 12; {delete} $force; done"
    with subprocess.Popen(deleting, shell=True, stdout=subprocess.DEVNULL):
        results = list(batch(jobs, jobs=12, namespace=namespace, **options))
    assert sorted((job.id, job.stdout, job.exit_code) for job in results) == sorted(
        (str(n), f"{n**2}\n", int(n % 50 == 7)) for n in range(200)
    )
    assert sum(job.attempts > 1 for job in results) >= 4
    assert phases(namespace) == []


def test_a_batch_does_not_retry_what_failed_by_itself(options):
    codes = {"error": "1 / 0", "crashed": "import os; os.kill(-1, 9)", "timeout": "while 1: 0"}
    jobs = [{"id": name, "code": code, "timeout": 2} for name, code in codes.items()]
    results = {(job.id, job.status, job.attempts) for job in batch(jobs, **options)}
    assert results == {(name, name, 1) for name in codes}


def test_killing_the_owner_of_a_batch_leaves_no_pod_running(options, namespace, tmp_path):
    jobs = (
        json.dumps(
            {"id": str(n), "code": f"import time; time.sleep({n % 2 * 600})", "timeout": 600}
        )
        for n in range(200)
    )
    (tmp_path / "jobs.jsonl").write_text("\n".join(jobs))
    flags = [f"--{name}={value}" for name, value in (options | {"namespace": namespace}).items()]
    command = [sys.executable, "-m", "sandloop", "batch", "jobs.jsonl", "--jobs=8", *flags]
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as owner:
        try:
            wait_until(lambda: phases(namespace).count("Running") >= 4, patience=60)
        finally:
            owner.send_signal(signal.SIGKILL)
    # Those that had not come to `exec` wait out their patience.
    wait_until(
        lambda: time.sleep(1) or set(phases(namespace)) <= {"Succeeded", "Failed"}, patience=90
    )
