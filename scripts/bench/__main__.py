"""Times Sandloop beside its peers and prints Markdown. Exits 1 if any contestant failed."""

import argparse
import sys
from dataclasses import replace

import docker
from docker.errors import DockerException

from bench import report
from bench.contest import hold_contest
from bench.contestants import PEER_REQUIREMENTS
from bench.image import ensure_benchmark_image
from bench.rows import ROWS
from sandloop_executor.errors import SandloopError


def parse_options() -> argparse.Namespace:
    groups, peers = list(dict.fromkeys(row.group for row in ROWS)), list(PEER_REQUIREMENTS)
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=groups, default=groups, help="default: all")
    parser.add_argument(
        "--peers", nargs="*", choices=peers, default=peers, help="default: all; none if left empty"
    )
    parser.add_argument("--samples", type=int, metavar="N", help="take at most N samples of each")
    options = parser.parse_args()
    if options.samples is not None and options.samples < 1:
        parser.error("--samples must be at least 1")
    return options


def main() -> int:
    options = parse_options()
    rows = [
        replace(row, peers=tuple(peer for peer in row.peers if peer.project in options.peers))
        for row in ROWS
        if row.group in options.rows
    ]
    client = docker.from_env()
    image = ensure_benchmark_image(client)

    results, failed = {}, False
    for work in dict.fromkeys(row.work for row in rows):
        entrants = (each for row in rows if row.work == work for each in (row.ours, *row.peers))
        contestants = list(dict.fromkeys(entrants))
        print(f"Timing: {work}", file=sys.stderr)
        results[work] = hold_contest(work, contestants, image, options.samples)
        failed |= len(results[work]) < len(contestants)

    print(report.summary(rows, results), end="\n\n")
    if any(len(row.peers) > 1 for row in rows):
        print(report.details(rows, results), end="\n\n")
    print(report.machine(client, image))
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (DockerException, SandloopError) as error:
        sys.exit(f"The benchmark needs a Docker engine and an image built on it: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
