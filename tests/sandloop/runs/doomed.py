"""A scripted run. As a program, it is killed at the event that each line of stdin numbers."""

import asyncio
import itertools
import os
import signal
import sys

from sandloop import ScriptedModel
from sandloop.task.record import is_kept
from sandloop.task.solving import begin, take_up
from tests.sandloop.runs.scripts import SMALL, fenced

FOLLOW_UP = "Now count the lines."


def _append(word):
    return f"with open('log.txt', 'a') as log:\n    log.write('{word}\\n')"


def _reply(prompt):
    """It depends on the prompt alone, so that any process can carry on."""
    said = [message["content"] for message in prompt]
    if FOLLOW_UP in said[-1]:
        return fenced(_append("follow-up") + "\nprint(len(open('log.txt').readlines()))")
    if any(FOLLOW_UP in it for it in said):
        return "There are five."
    if "ZeroDivisionError" in said[-1]:
        return fenced(_append("one"), _append("two") + "\nopen('done.txt', 'w').write('done')")
    return fenced(_append("failing") + "\n1 / 0")


def model():
    return ScriptedModel(itertools.repeat(_reply))


async def whole_run(emit):
    options = {"files": ["log.txt"], "expect": ["done.txt"], **SMALL}
    await begin("Add to the log.", {"model": model(), **options}, emit)
    return await take_up("last", FOLLOW_UP, {"model": model()}, emit)


def _die_at(number):
    stored = itertools.count(1)

    def emit(event):
        if is_kept(event) and next(stored) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    asyncio.run(whole_run(emit))


if __name__ == "__main__":
    for line in sys.stdin:
        number, os.environ["SANDLOOP_HOME"] = line.rstrip("\n").split(" ", 1)
        if not (child := os.fork()):  # Forked, so that the imports are paid for once.
            _die_at(int(number))
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
