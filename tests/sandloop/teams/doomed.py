"""A stored team run. As a program, it is killed after the write that each line of stdin numbers."""

import itertools
import os
import signal
import sys
import zlib

import sandloop.teams.run  # noqa: F401
from sandloop import FunctionCall, ScriptedModel, solve
from sandloop.store import RunStore
from tests.sandloop.runs.scripts import SMALL, fenced
from tests.sandloop.teams.members import ledger

WORKERS = [
    {"name": "coder", "system_message": "CODER", "handoffs": ["sandbox"]},
    {"kind": "executor", "name": "sandbox", "sources": ["coder"]},
]
TEAM = {
    "kind": "magentic_one",
    "members": [{"kind": "swarm", "name": "workers", "members": WORKERS, "max_turns": 3}],
}


def _reply(prompt):
    """It depends on the prompt alone, so that any process can carry on."""
    first, last = prompt[0]["content"], prompt[-1]["content"]
    if first.startswith("CODER"):
        blocks = (f"open('log.txt', 'a').write('{word} ')" for word in ("one", "two"))
        return FunctionCall.of("transfer_to_sandbox") if "```" in last else fenced(*blocks)
    if "is_request_satisfied" in last:
        return ledger("workers", done="Files written" in str(prompt))
    return f"Note {zlib.crc32(str(prompt).encode())}."


def model():
    return ScriptedModel(itertools.repeat(_reply))


def whole_run():
    return solve("Write the log.", team=TEAM, model=model(), **SMALL)


def _die_after(number):
    writes, append = itertools.count(1), RunStore.append

    def append_and_die(*arguments):
        append(*arguments)
        if next(writes) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    RunStore.append = append_and_die
    whole_run()


if __name__ == "__main__":
    for line in sys.stdin:
        number, os.environ["SANDLOOP_HOME"] = line.rstrip("\n").split(" ", 1)
        if not (child := os.fork()):  # Forked, so that the imports are paid for once.
            _die_after(int(number))
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
