"""Runs a command, and kills it and its descendants when their owner has gone.

Usage: keeper.py OWNER_PID COMMAND...

The first byte on stdin starts the command. The next one ends it, and so does the end of the pipe,
which even an owner that got SIGKILL delivers. This file runs as a script, on the standard library
alone, so that it starts in milliseconds.
"""

import os
import select
import signal
import subprocess
import sys
import threading
from contextlib import suppress


def main(owner: int, command: list[str]) -> int:
    # Until the owner has heard that we started, a cancellation makes it kill us, and only us.
    if not os.read(sys.stdin.fileno(), 1):
        return 1
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
    except OSError as error:
        print(error, file=sys.stderr)
        return 127

    def kill_all(*_: object) -> None:
        # macOS answers EPERM for a group in which only zombies are left.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)

    def watch_owner() -> None:
        # A fork of the owner would hold the pipe open, so our parent is watched as well.
        while os.getppid() == owner and not select.select([sys.stdin], [], [], 0.5)[0]:
            pass
        kill_all()

    signal.signal(signal.SIGTERM, kill_all)
    threading.Thread(target=watch_owner, daemon=True).start()
    status = child.wait()
    kill_all()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
