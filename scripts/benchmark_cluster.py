"""What pods cost: in time for a caller, and in CPU and memory for the service that drives them."""

import argparse
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from statistics import median

import httpx2
import psutil  # type: ignore[import-untyped]

from sandloop import Sandbox, SandboxPool, batch
from sandloop_executor.options import SandboxOptions

MB = 1_000_000
GROUP_BY = "import pandas as pd; pd.DataFrame({'a': range(10_000)}).groupby(lambda n: n % 9).sum()"

Rows = Iterator[tuple[str, str]]


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def ms(time: float) -> str:
    return f"{time * 1000:,.{1 if time < 0.1 else 0}f} ms"


def run(box: Sandbox, code: str = "print(1)") -> float:
    began = time.perf_counter()
    result = box.run(code)
    assert result.status == "ok", str(result)
    return time.perf_counter() - began


def starts(options: SandboxOptions, times: int) -> Rows:
    for name, kernel in (("New pod", False), ("New pod with a kernel", True)):
        firsts, closes = [], []
        for _ in range(times):
            box = Sandbox(**{**options, "kernel": kernel})
            firsts.append(run(box))
            closes.append(seconds(box.close))
        yield f"{name} to first result", ms(median(firsts))
    yield "Closing", ms(median(closes))
    firsts = []
    with SandboxPool(times, **options) as pool:
        for _ in range(times):
            time.sleep(1)
            began = time.perf_counter()
            with pool.sandbox() as box:
                run(box)
                firsts.append(time.perf_counter() - began)
    yield "From a pool to first result", ms(median(firsts))


def blocks(options: SandboxOptions, times: int) -> Rows:
    with Sandbox(**options) as box:
        run(box, GROUP_BY)
        yield "Block: `print`", ms(median(run(box) for _ in range(times)))
        yield "Block: pandas group-by", ms(median(run(box, GROUP_BY) for _ in range(times)))
        box.put("in", os.urandom(100 * MB))
        yield "100 MB in", ms(run(box))
        yield "100 MB out", ms(run(box, "import shutil; shutil.copy('in', 'out')"))
        for name in ("in", "out"):
            (box.work_dir / name).unlink()


def jobs(options: SandboxOptions, count: int) -> Rows:
    lines = [{"id": str(n), "code": f"print({n})"} for n in range(count)]
    began, busy, own = time.perf_counter(), _machine_cpu(), time.process_time()
    assert batch(lines, jobs=16, **options).passed == count
    took = time.perf_counter() - began
    yield f"Batch of {count}, 16 at once", f"{took:.0f} s, {count / took:.1f} jobs/s"
    yield "CPU a job: the batch's process", ms((time.process_time() - own) / count)
    yield "CPU a job: this whole machine", ms((_machine_cpu() - busy) / count)


def service(options: SandboxOptions, pods: int) -> Rows:
    with _serving(options, pods) as (process, http), ThreadPoolExecutor(8) as threads:

        def post(path: str, **body: str) -> dict[str, str]:
            return dict(http.post(path, json=body).raise_for_status().json())

        def cpu_for(count: int, path: str, code: str = "print(1)") -> float:
            before = sum(process.cpu_times()[:2])
            list(threads.map(lambda _: post(path, code=code), range(count)))
            return float(sum(process.cpu_times()[:2]) - before) / count

        cpu_for(2, "/v1/executions")
        yield "Service's CPU: a one-use pod", ms(cpu_for(pods, "/v1/executions"))
        memory, descriptors = process.memory_info().rss, process.num_fds()
        boxes = list(threads.map(lambda _: post("/v1/sandboxes")["id"], range(pods)))
        more = (process.memory_info().rss - memory) / pods / MB
        yield "Service's memory", f"{memory / MB:.0f} MB, and {more:.2f} MB an open pod"
        yield "Service's descriptors an open pod", f"{(process.num_fds() - descriptors) / pods:.1f}"
        path = f"/v1/sandboxes/{boxes[0]}/executions"
        yield "Service's CPU: a block", ms(cpu_for(pods * 10, path))
        yield "Service's CPU: 1 MB of output", ms(cpu_for(2, path, f"print('z' * 50 * {MB})") / 50)


def _machine_cpu() -> float:
    times = psutil.cpu_times()
    return float(times.user + times.nice + times.system + times.softirq)


@contextmanager
def _serving(options: SandboxOptions, pods: int) -> Iterator[tuple[psutil.Process, httpx2.Client]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex(16)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value]
    flags += [f"--port={port}", f"--max-sandboxes={pods}", "--pool=8"]
    headers = {"Authorization": f"Bearer {token}"}
    with (
        tempfile.TemporaryDirectory() as home,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=300) as http,
        subprocess.Popen(
            [sys.executable, "-m", "sandloop", "serve", *flags],
            env=os.environ | {"SANDLOOP_TOKEN": token, "SANDLOOP_HOME": home},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as server,
    ):
        try:
            while True:
                assert server.poll() is None, "the service did not start"
                with suppress(httpx2.TransportError):
                    http.get("/healthz")
                    break
                time.sleep(0.1)
            yield psutil.Process(server.pid), http
        finally:
            server.terminate()


PARTS = {
    "starts": (starts, 7),
    "blocks": (blocks, 100),
    "jobs": (jobs, 200),
    "service": (service, 24),
}


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark-cluster", description=__doc__)
    parser.add_argument("--image", help="the default image's name on the cluster")
    parser.add_argument("--namespace")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--scale", type=float, default=1, help="of the number of repeats")
    given = parser.parse_args()
    options = SandboxOptions(
        backend="kubernetes",
        image=given.image,
        namespace=given.namespace,
    )
    if not os.environ.get("KUBECONFIG"):
        parser.error("Set KUBECONFIG. This starts hundreds of pods, so it does not guess where.")
    with tempfile.TemporaryDirectory() as folder:
        # Small requests, so that a small node takes all the pods at once.
        options["pod_template"] = template = f"{folder}/pod.yaml"
        with open(template, "w") as file:
            file.write("spec: {containers: [{resources: {requests: {cpu: 10m}}}]}")
        print("| Work | Measured |\n|---|--:|")
        for part, repeats in map(PARTS.__getitem__, given.parts):
            for name, value in part(options, max(1, round(repeats * given.scale))):
                print(f"| {name} | {value} |", flush=True)


if __name__ == "__main__":
    main()
