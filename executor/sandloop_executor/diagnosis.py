"""Naming why a block ended as it did."""

import re
import signal
from dataclasses import dataclass

from .guest.tree import MAX_ENTRIES
from .guest.wire import ProtocolError
from .options import Settings, format_size
from .result import Status

RESTARTED = "The sandbox was restarted: all but the work directory is as new."
KERNEL_LOST = "The kernel died and was restarted. Its variables and imports are gone."

# Limits that may show only as an error, because the block let go of what it held on its way out.
_SYMPTOMS = {
    re.compile(r"(?:\[Errno 28\]|:) No space left on device"): "disk",
    re.compile(r"^[\w.]*MemoryError(?::|$)"): "memory",
}
_ASKED_FOR_INPUT = ("EOFError: EOF when reading a line", "StdinNotImplementedError")


class OutOfMemory(ProtocolError):
    """The guest was killed with its block, as happens where a whole cgroup goes at once."""


@dataclass(slots=True)
class Ending:
    """What is known of a block's end."""

    cause: str = ""
    exit_code: int = 0
    at: float = 0
    kernel_lost: bool = False
    breakdown: Exception | None = None


def crashed(error: BaseException) -> str:
    return (
        f"The sandbox broke down ({str(error) or 'it stopped answering'}). "
        "The next block gets a new one with the same files."
    )


def diagnose(
    ending: Ending, stderr: str, timeout: float, settings: Settings
) -> tuple[Status, int, list[str]]:
    """The status, the exit code and the notes."""
    if isinstance(ending.breakdown, OutOfMemory):
        status, exit_code, note = _name("memory", 0, timeout, settings)
        return status, exit_code, [note, crashed(ending.breakdown)]
    if ending.breakdown:
        return "crashed", 125, [crashed(ending.breakdown)]
    last_line = stderr[-1000:].rstrip().rpartition("\n")[2] if ending.exit_code else ""
    cause = ending.cause or next(
        (kind for sign, kind in _SYMPTOMS.items() if sign.search(last_line)), ""
    )
    status, exit_code, note = _name(cause, ending.exit_code, timeout, settings)
    notes = [note] if note else []
    if any(sign in last_line for sign in _ASKED_FOR_INPUT):
        notes.append("Nobody can type here: stdin is closed. Put the values in the code.")
    if ending.kernel_lost:
        notes.append(KERNEL_LOST)
    return status, exit_code, notes


def _name(
    cause: str, exit_code: int, timeout: float, settings: Settings
) -> tuple[Status, int, str]:
    match cause:
        case "timeout":
            return "timeout", 124, f"Stopped at the time limit of {timeout:g} s (`timeout`)."
        case "cancelled":
            return "cancelled", 130, ""
        case "memory":
            note = f"Out of memory: the limit is {format_size(settings.memory)} (`memory`)."
            return "out_of_memory", exit_code or 137, note
        case "processes":
            note = f"Reached the limit of {settings.processes} processes and threads (`processes`)."
        case "disk":
            work, tmp, _ = map(format_size, settings.disk_sizes)
            note = (
                f"Reached the disk limit: {work} in the work directory and {tmp} in /tmp. "
                "Delete files, or raise `memory`, which sizes both."
            )
        case "files":
            note = (
                f"The work directory is over the limit of {MAX_ENTRIES:,} files and folders. "
                "Nothing comes out until some are deleted."
            )
        case _ if exit_code == 128 + signal.SIGSEGV:
            return "error", exit_code, "The process ended with a segmentation fault."
        case _:
            return "error" if exit_code else "ok", exit_code, ""
    return "limit", exit_code or 1, note
