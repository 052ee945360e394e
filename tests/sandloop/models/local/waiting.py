import time

import psutil


def all_end_soon(processes: list[psutil.Process], seconds: float = 2) -> bool:
    """Whether there are processes and they all end. A zombie has: a container may never reap it."""
    deadline = time.monotonic() + seconds
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(processes) and not any(map(_is_alive, processes))


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
