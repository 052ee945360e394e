"""Watching sandboxes from outside."""

import os
import socket
import time
from contextlib import contextmanager, suppress

import psutil

from sandloop_executor.backends import docker, engine

SLACK = 3.5
"""Seconds that a busy machine may add. Under the 5 s after which the host ends a guest itself."""


@contextmanager
def within(seconds):
    began = time.monotonic()
    yield
    assert time.monotonic() - began < seconds + SLACK


def wait_until(condition, patience=30):
    give_up = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return value


def printed(box, code, language="python"):
    """What a block that must succeed printed."""
    result = box.run(code, language)
    assert result.status == "ok", str(result)
    return result.stdout.strip()


def label_of(owner):
    return f"{docker.LABEL}={socket.gethostname()}:{owner}"


def containers_of(owner):
    found = engine.connect().api.containers(all=True, filters={"label": label_of(owner)})
    return {container["Id"] for container in found}


def cgroups_of(owner):
    folders = (folder for folder, _, _ in os.walk("/sys/fs/cgroup"))
    return {folder for folder in folders if f"/sandloop-{owner}-" in folder}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
