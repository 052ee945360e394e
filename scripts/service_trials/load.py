"""The figures in docs/service.md. Each trial has a server of its own, and passes or fails."""

import argparse
import asyncio
import http.client
import json
import os
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from statistics import median, quantiles

import httpx2
import psutil
from tests.rig.model_server import ModelServer, Reply
from tests.sandloop.service.serving import TOKEN, fenced, server_process, until

from sandloop import AsyncSandbox
from sandloop_executor.backends import engine
from sandloop_executor.backends.container import LABEL

MOST_OVERHEAD_MS, MOST_GROWTH_MB, MOST_SLOWDOWN = 5, 10, 1.5
ONE_USE = "executions"


class Caller:
    """One connection, with a client so small that what is measured is the server."""

    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def post(self, path: str, body: dict) -> dict:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self._connection.request("POST", f"/v1/{path}", json.dumps(body).encode(), headers)
        return json.load(self._connection.getresponse())

    def lasting(self) -> str:
        return f"sandboxes/{self.post('sandboxes', {})['id']}/executions"

    def timed_print(self, path: str) -> float:
        began = time.perf_counter()
        assert self.post(path, {"code": "print(1)"})["output"] == "1\n"
        return (time.perf_counter() - began) * 1000


def megabytes(process) -> float:
    return psutil.Process(process.pid).memory_info().rss / 1e6


@contextmanager
def with_a_model(script, *flags) -> Iterator[tuple]:
    with (
        ModelServer([script]) as model,
        server_process("--model", "m", "--base-url", model.base_url, *flags) as server,
    ):
        yield server


def overhead(options: argparse.Namespace) -> bool:
    """The same block, by turns in this process and over HTTP."""

    async def compare(caller: Caller) -> tuple[list[float], list[float]]:
        path, direct, remote = caller.lasting(), [], []
        async with AsyncSandbox(backend=options.backend, memory="500m") as box:
            for _ in range(options.executions // 4):
                await asyncio.sleep(0.005)  # Each sandbox forks its next child meanwhile.
                began = time.perf_counter()
                await box.run("print(1)")
                direct.append((time.perf_counter() - began) * 1000)
                await asyncio.sleep(0.005)
                remote.append(caller.timed_print(path))
        return direct, remote

    with server_process("--backend", options.backend, "--pool", 1) as (_, api):
        direct, remote = asyncio.run(compare(Caller(api.port)))
    for name, times in (("in process", direct), ("over HTTP", remote)):
        print(f"  {name}: median {median(times):.2f} ms, p99 {quantiles(times, n=100)[-1]:.2f} ms")
    print(f"  HTTP adds {median(remote) - median(direct):.2f} ms")
    return median(remote) - median(direct) < MOST_OVERHEAD_MS


def crowd(options: argparse.Namespace, is_lasting: bool) -> bool:
    """Each block reports its own mark, and the one that the last block in its sandbox left."""
    clients, each = options.clients, options.executions // options.clients
    memory: list[float] = []

    def client(name: int) -> int:
        caller = Caller(api.port)
        path, wrong, last = caller.lasting() if is_lasting else ONE_USE, 0, ""
        for n in range(each):
            mark = f"{name}-{n}"
            code = f"f = open('m', 'a+'); f.seek(0); print(f.read(), {mark!r}); f.truncate(0)"
            result = caller.post(path, {"code": f"{code}; f.write({mark!r}); f.close()"})
            wrong += (result.get("status"), result.get("output")) != ("ok", f"{last} {mark}\n")
            last = mark if is_lasting else ""
            memory.append(megabytes(process))
        return wrong

    flags = ("--backend", options.backend, "--max-sandboxes", clients, "--max-queue", 2 * clients)
    with server_process(*flags) as (process, api), ThreadPoolExecutor(clients) as threads:
        began = time.perf_counter()
        wrong = sum(threads.map(client, range(clients)))
        seconds = time.perf_counter() - began
    marks = [memory[len(memory) * part // 4 - 1] for part in (1, 2, 3, 4)]
    print(f"  {len(memory)} results for {clients} clients in {seconds:.1f} s; {wrong} wrong")
    print(f"  memory after each quarter: {', '.join(f'{it:.0f}' for it in marks)} MB")
    return not wrong and marks[-1] - marks[0] < MOST_GROWTH_MB


def stalled(options: argparse.Namespace) -> bool:
    """A run with 30 MB of events, and then blocks, with and without readers who read nothing."""
    floods = "\n".join([fenced("print('x' * 250_000)")] * 30)

    def script(request: dict) -> Reply:
        return Reply("Done.") if "xxxx" in str(request) else Reply([floods])

    def trial(readers: int) -> tuple[float, float, float]:
        with ExitStack() as stack:
            run = api.start(approve=True)
            for _ in range(readers):
                stack.enter_context(api.half_sent("GET", f"/v1/runs/{run}/events"))
            until(lambda: api.used("streams") == readers)
            began = time.perf_counter()
            for event in api.events(run):
                if event.type == "InputRequestedEvent":
                    api.ok("POST", f"runs/{run}/input", {"text": "yes"})
            seconds = time.perf_counter() - began
            assert event.data["status"] == "finished" and api.used("streams") >= readers
            block = median(caller.timed_print(path) for _ in range(100))
            return seconds, block, megabytes(process)

    with with_a_model(script, "--backend", options.backend, "--pool", 1) as (process, api):
        path = (caller := Caller(api.port)).lasting()
        trial(0)
        rounds = [(trial(0), trial(10)) for _ in range(3)]
    alone, beside = ([*map(median, zip(*it, strict=True))] for it in zip(*rounds, strict=True))
    for name, (seconds, block, memory) in (("no", alone), ("10", beside)):
        print(
            f"  {name} stalled readers: run {seconds:.2f} s, block {block:.2f} ms, {memory:.0f} MB"
        )
    return all(beside[n] < alone[n] * MOST_SLOWDOWN for n in (0, 1))


def killed(options: argparse.Namespace) -> bool:
    """SIGKILL amid runs and one-use blocks on Docker. Then a new server finishes the runs."""
    seen: dict[str, list] = {}
    is_back = False

    def script(request: dict) -> Reply:
        return Reply("Done." if is_back else fenced(f"print({time.time()})"), delay=0.02)

    def follow() -> None:
        with suppress(httpx2.TransportError):
            events = seen[run := api.start()] = []
            events.extend(event for event in api.events(run) if "." not in event.id)

    def execute() -> None:
        caller = Caller(api.port)
        with suppress(OSError, http.client.HTTPException):
            while True:
                caller.timed_print(ONE_USE)

    def containers() -> list:
        owner = f"{LABEL}={socket.gethostname()}:{process.pid}"
        return engine.connect().api.containers(all=True, filters={"label": owner})

    flags = ("--backend", "docker", "--max-turns", 100, "--max-queue", options.clients)
    with ThreadPoolExecutor(options.clients + 4) as threads, with_a_model(script, *flags) as server:
        process, api = server
        load = [threads.submit(it) for it in [follow] * 4 + [execute] * options.clients]
        until(lambda: len(seen) == 4 and min(map(len, seen.values())) > 20)
        assert not any(it.done() for it in load), "A client gave up before the server was killed."
        there = len(containers())
        process.kill()
        began = time.perf_counter()
    with suppress(AssertionError):
        until(lambda: not containers(), seconds=30)
    seconds = time.perf_counter() - began
    is_back = True
    with with_a_model(script, *flags) as (_, api):
        lost = sum(list(api.events(run))[: len(had)] != had for run, had in seen.items())
        for run in seen:
            api.ok("POST", f"runs/{run}/resume")
        finished = sum(api.ended(run)["status"] == "finished" for run in seen)
    left = len(containers())
    print(f"  {there} containers when killed; {left} left, after {seconds:.1f} s")
    print(f"  {sum(map(len, seen.values()))} events had been sent; {lost} of 4 runs lost any")
    print(f"  {finished} of 4 finished when resumed")
    return (left, lost, finished) == (0, 0, 4)


TRIALS = {
    "overhead": overhead,
    "one-use": lambda options: crowd(options, is_lasting=False),
    "lasting": lambda options: crowd(options, is_lasting=True),
    "stalled": stalled,
    "killed": killed,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/load", description=__doc__)
    parser.add_argument("--only", action="append", choices=TRIALS, help="repeatable")
    parser.add_argument("--backend", default="docker", choices=("docker", "native"))
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--executions", type=int, default=2000)
    options = parser.parse_args()
    failures = 0
    for name in options.only or TRIALS:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as home:
            os.environ["SANDLOOP_HOME"] = home
            has_passed = TRIALS[name](options)
        print("  passed" if has_passed else "  FAILED", flush=True)
        failures += not has_passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
