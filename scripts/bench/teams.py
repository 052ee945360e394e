"""What a team's turn costs, beside autogen-agentchat. Prints the table in docs/teams.md."""

import argparse
import itertools
import json
import statistics
import subprocess

from bench.environments import python_for

KINDS = ("round_robin", "selector", "swarm", "magentic_one")
PROJECTS = ("sandloop", "autogen-agentchat")


def microseconds(project: str, kind: str, agents: int, turns: int, seconds: float) -> float:
    """The median of the runs in one new process."""
    worker = [python_for(project), "-P", "-m", "bench.team_worker", project, kind]
    printed = subprocess.check_output([*worker, str(agents), str(turns), str(seconds)])
    return statistics.median(json.loads(printed)) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark-teams", description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--agents", nargs="+", type=int, default=[3, 30])
    parser.add_argument("--turns", nargs="+", type=int, default=[100, 1000])
    parser.add_argument("--seconds", type=float, default=0.5, help="to repeat each run for")
    options = parser.parse_args()
    print("| Team | Agents | Turns | Sandloop, µs | AutoGen, µs | Share |")
    print("|---|---:|---:|---:|---:|---:|")
    for case in itertools.product(options.kinds, options.agents, options.turns):
        ours, theirs = (microseconds(project, *case, options.seconds) for project in PROJECTS)
        cells = [*map(str, case), f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1%}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
