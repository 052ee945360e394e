"""Times `sandloop exec` beside `docker run`, and a batch of HumanEval beside the peers."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import docker

from bench.contestants import SCRIPT_PEERS, Contestant
from bench.environments import python_for
from evaluation.humaneval import load
from sandloop_executor.images import ensure_image

SANDLOOP = str(Path(sys.executable).with_name("sandloop"))
BACKENDS = ("native", "docker")


def timed(*command: str) -> tuple[float, str]:
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(f"{' '.join(command)} failed: {done.stderr}")
    return time.perf_counter() - began, done.stdout


def time_starts(image: str, samples: int) -> None:
    code = ("-c", "print(1)")
    commands = {
        "docker run --rm": ("docker", "run", "--rm", image, "python3", *code),
        **{f"exec, {it}": (SANDLOOP, "exec", "--backend", it, *code) for it in BACKENDS},
        "sandloop --help": (SANDLOOP, "--help"),
        "sandloop runs": (SANDLOOP, "runs"),
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(samples + 1):  # In turns, so that drift falls on all alike.
        for name, command in commands.items():
            seconds, said = timed(*command)
            assert said == "1\n" or code[1] not in command, f"{name} printed {said!r}"
            times[name].append(seconds)
    print("| Whole process | p50 ms | Slowest | Against `docker run` |\n|---|--:|--:|--:|")
    bare = statistics.median(times["docker run --rm"][1:])
    for name, (_, *taken) in times.items():
        median = statistics.median(taken)
        print(f"| {name} | {median * 1e3:.0f} | {max(taken) * 1e3:.0f} | {median / bare:.2f}x |")


def programs_in(humaneval: Path, with_bodies: bool) -> dict[str, str]:
    return {
        name: "{prompt}{body}\n{test}\ncheck({entry_point})\nprint('passed')\n".format(
            body=it["canonical_solution"] * with_bodies, **it
        )
        for name, it in load(humaneval).items()
    }


def time_batch(programs: dict[str, str], backend: str) -> tuple[float, int]:
    """Jobs a second, with the command's own start, and how many passed."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = Path(folder, "jobs.jsonl")
        lines = (json.dumps({"id": name, "code": code}) for name, code in programs.items())
        jobs.write_text("\n".join(lines))
        seconds, said = timed(SANDLOOP, "batch", str(jobs), "--backend", backend, "--json")
    return len(programs) / seconds, json.loads(said)["passed"]


def time_peer(peer: Contestant, image: str, programs: list[str], at_once: int) -> tuple[float, int]:
    """The clock starts when every worker has loaded its library and run one job."""
    command = [python_for(peer.project), "-m", "bench.job_worker", peer.entry, image]
    with ExitStack() as stack:
        workers = []
        for n in range(at_once):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            Path(folder, "programs.json").write_text(json.dumps(programs[n::at_once]))
            pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
            workers.append(stack.enter_context(subprocess.Popen(command, cwd=folder, **pipes)))
        for worker in workers:
            worker.stdout.readline()
        began = time.perf_counter()
        for worker in workers:
            worker.stdin.close()
        passed = sum(int(worker.stdout.readline()) for worker in workers)
        return len(programs) / (time.perf_counter() - began), passed


def time_batches(image: str, humaneval: Path, peer_jobs: int, at_once: list[int]) -> None:
    programs = programs_in(humaneval, with_bodies=True)
    sample = list(programs.values())[:: len(programs) // peer_jobs][:peer_jobs]
    print("| A new sandbox for each job | Jobs a second | Passed |\n|---|--:|--:|")
    for backend in BACKENDS:
        # The quick one is over in seconds, and so is at the mercy of any noise.
        runs = sorted(time_batch(programs, backend) for _ in range(3 if backend == "native" else 1))
        rate, passed = runs[len(runs) // 2][0], min(passed for _, passed in runs)
        print(f"| Sandloop, {backend} | {rate:.1f} | {passed} of {len(programs)} |", flush=True)
    rate, passed = time_batch(programs_in(humaneval, with_bodies=False), "native")
    print(f"| Sandloop, native, bodies removed | {rate:.1f} | {passed} of {len(programs)} |")
    for peer in SCRIPT_PEERS:
        for workers in at_once:
            rate, passed = time_peer(peer, image, sample, workers)
            print(f"| {peer.label}, {workers} at once | {rate:.1f} | {passed} of {len(sample)} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark-ci", description=__doc__)
    parser.add_argument("--humaneval", type=Path, help="HumanEval.jsonl(.gz); else no batch is run")
    parser.add_argument("--starts", type=int, default=15, metavar="N", help="samples; default: 15")
    parser.add_argument("--peer-jobs", type=int, default=24, metavar="N", help="default: 24")
    parser.add_argument("--at-once", type=int, nargs="+", default=[4, 8], help="for the peers")
    options = parser.parse_args()
    image = ensure_image(docker.from_env(), "default")
    if options.starts:
        time_starts(image, options.starts)
    if options.humaneval:
        time_batches(image, options.humaneval, options.peer_jobs, options.at_once)


if __name__ == "__main__":
    main()
