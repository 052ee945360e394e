"""What a spare does with the job that it is handed."""

from __future__ import annotations

import json
import os
import select
import signal
import sys
from contextlib import suppress

from . import processes, script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from .wire import Message

# For each language: the programs to try, and the flag that takes code in place of a file.
_INTERPRETERS = {
    "python": ((), "-c"),
    "sh": (("bash", "sh"), "-c"),
    "javascript": (("node",), "-e"),
}


def report(supervisor: int, **fields: object) -> None:
    with suppress(OSError):  # The supervisor may be done with this spare.
        os.write(supervisor, json.dumps(fields).encode() + b"\n")


def receive(supervisor: int) -> Message:
    """The next job. This process ends when the supervisor has none."""
    line = bytearray()
    while not line.endswith(b"\n"):
        line += os.read(supervisor, 65536) or os._exit(0)
    job: Message = json.loads(line)
    return job


def forget_missing_folders() -> None:
    """A folder on PYTHONPATH that was missing at an earlier import may be there by now."""
    for folder in [path for path, finder in sys.path_importer_cache.items() if finder is None]:
        del sys.path_importer_cache[folder]


def rehearse(supervisor: int) -> None:
    """A new fork takes a page fault for each thing it does first. An idle one has the time."""
    if not _has_word(supervisor):
        json.loads('{"code": null}')
        forget_missing_folders()
        processes.rehearse()
        script.rehearse()


def _has_word(supervisor: int, wait: float = 0) -> bool:
    return bool(select.select([supervisor], [], [], wait)[0])


def run(supervisor: int) -> NoReturn:
    if not os.read(supervisor, 1):  # The alert, which comes a moment ahead of the job.
        os._exit(0)
    processes.leave_the_guest()
    job = receive(supervisor)
    if _has_word(supervisor):  # Hung up: the block was stopped before it began.
        os._exit(0)
    forget_missing_folders()
    if job["language"] == "kernel":
        from .kernel import become_kernel

        become_kernel(supervisor, job["sockets"])
    if job["stdin"]:
        _give_input(job["stdin"])
    if job["language"] == "command":
        _become_command(job["argv"])
    path = job["path"]
    if job["language"] != "python" or not path or script.is_shadowed(os.path.dirname(path)):
        _become_interpreter(job)
    pid = os.getpid()
    code = script.run_as_main(path)
    if os.getpid() == pid:  # A child that the script forked ends up here too.
        report(supervisor, finished=code)
        if len(sys._current_frames()) == 1:
            with suppress(BaseException):  # A signal's handler is still the script's.
                _has_word(supervisor, wait=0.01)  # Exiting would take the supervisor's CPU.
    os._exit(code)


def _give_input(encoded: str) -> None:
    from binascii import a2b_base64

    with open(name := os.urandom(8).hex(), "xb+") as file:
        os.unlink(name)
        file.write(a2b_base64(encoded))
        file.seek(0)
        os.dup2(file.fileno(), 0)


def _restore_signals() -> None:
    for signum in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that.
        signal.signal(signum, signal.SIG_DFL)


def _become_command(argv: list[str]) -> NoReturn:
    _restore_signals()
    try:
        os.execvp(argv[0], argv)
    except (OSError, ValueError) as error:
        print(f"{argv[0]}: {getattr(error, 'strerror', error)}", file=sys.stderr)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)  # As a shell does.


def _become_interpreter(job: Message) -> NoReturn:
    programs, inline = _INTERPRETERS[job["language"]]
    _restore_signals()
    arguments = [job["path"]] if job["path"] else [inline, job["code"]]
    for program in programs or (sys.executable,):
        with suppress(FileNotFoundError):
            os.execvp(program, [program, *arguments])
    print(f"{program}: not found. Use an image that has it.", file=sys.stderr)
    os._exit(127)
