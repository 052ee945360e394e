"""A batch with hangs, floods and memory hogs mixed in, killed halfway and run again.

It passes if each job has exactly one result, which is its own, the JUnit report agrees, no job
that was done is run again, and no process outlives the kill.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import psutil  # type: ignore[import-untyped]

# One job in so many is of each kind: its code, its own limits, and the status that it must get.
FAULTS = {
    101: ("import time; time.sleep(600)", {"timeout": 0.5}, "timeout"),
    251: ("while True: pass", {"timeout": 0.5}, "timeout"),
    257: ("while True: print('<&\\x1b[2J\\0' * 1000)", {"timeout": 0.5}, "timeout"),
    103: ("print('::error::' * 500_000)", {}, "ok"),
    107: ("a = b'x' * 2**30", {"memory": "64m"}, "out_of_memory"),
    109: ("raise ValueError(']]>')", {}, "error"),
}


def job_and_status(n: int) -> tuple[dict[str, object], str]:
    faults = (fault for share, fault in FAULTS.items() if n % share == share - 1)
    code, limits, status = next(faults, ("", {}, "ok"))
    return {"id": f"job-{n}", "code": f"print('job-{n}')\n{code}", **limits}, status


def kill_halfway(command: list[str], results: Path, half: int) -> list[psutil.Process]:
    """Returns the processes that outlive it."""
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as batch:
        while not results.exists() or results.read_bytes().count(b"\n") < half:
            if batch.poll() is not None:
                sys.exit("The batch ended before it could be killed.")
            time.sleep(0.5)
        inside = psutil.Process(batch.pid).children(recursive=True)
        batch.kill()
    _, alive = psutil.wait_procs(inside, timeout=20)
    return [it for it in alive if it.status() != psutil.STATUS_ZOMBIE]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak-batch", description=__doc__)
    parser.add_argument("--jobs", type=int, default=5000, help="default: 5000")
    parser.add_argument("--backend", default="native", help="default: native")
    options = parser.parse_args()
    planned = [job_and_status(n) for n in range(options.jobs)]
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SANDLOOP_HOME"] = folder
        jobs, results, junit = (Path(folder, it) for it in ("jobs", "results", "junit.xml"))
        jobs.write_text("".join(json.dumps(job) + "\n" for job, _ in planned))
        command = [sys.executable, "-P", "-m", "sandloop", "batch", str(jobs), "--json"]
        command += [f"--results={results}", f"--junit={junit}", f"--backend={options.backend}"]
        survivors = kill_halfway(command, results, options.jobs // 2)
        before = results.read_bytes().rpartition(b"\n")[0]
        rerun = json.loads(subprocess.run(command, capture_output=True).stdout)
        after = results.read_bytes()
        cases = ElementTree.parse(junit).findall("testsuite/testcase")
    found = [json.loads(line) for line in after.splitlines()]
    wanted = {job["id"]: status for job, status in planned}
    checks = {
        "one result for each job": Counter(it["id"] for it in found) == Counter(wanted.keys()),
        "each has the right status": {it["id"]: it["status"] for it in found} == wanted,
        "each has its own output": all(
            it["stdout"].startswith(f"{it['id']}\n") or it["status"] == "timeout" for it in found
        ),
        "nothing that was done is run again": after.startswith(before),
        "the JUnit report agrees": [(it.get("name"), not len(it)) for it in cases]
        == [(name, status == "ok") for name, status in wanted.items()],
        "no process outlived the kill": not survivors,
    }
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    print(f"Killed after {rerun['skipped']:,} of {options.jobs:,} jobs; then {rerun['statuses']}.")
    print(f"{time.monotonic() - began:.0f} s; the largest process had {peak} MB.")
    for name, passed in checks.items():
        print("ok    " if passed else "FAILED", name)
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
