"""The flags that `exec` shares, as plain data: it reads them without waiting for typer to load.

Each is its type, the name of its value, and its help.
"""

import re
from pathlib import Path
from typing import Any

Table = dict[str, tuple[Any, str | None, str]]

SANDBOX: Table = {
    "backend": (str, "NAME", "docker, native, kubernetes or host (docker, else native)."),
    "image": (str, "NAME", "default, minimal, or any with Python 3.9+."),
    "runtime": (str, "NAME", "A container runtime, such as runsc, or a pod's runtime class."),
    "namespace": (str, "NAME", "Where pods go (that of the credentials)."),
    "pod_template": (Path, "FILE", "What to add to each pod, in YAML."),
    "start_timeout": (float, "SECONDS", "How long to wait for a pod to start (300)."),
    "work_dir": (Path, "DIR", "The folder to work in (a new one)."),
    "kernel": (bool, None, "Keep variables, in a Jupyter kernel."),
    "timeout": (float, "SECONDS", "The time limit of a block (60)."),
    "memory": (str, "SIZE", "The memory limit (4g)."),
    "cpus": (float, "N", "The CPU limit (2)."),
    "processes": (int, "N", "The limit on processes and threads (256)."),
    "max_output": (str, "SIZE", "How much output of a block is kept (1m)."),
    "allow": (list[str], "HOST", "A host to reach, yahoo-finance, or public. Repeatable."),
    "install": (bool, None, "Let code run `pip install`."),
    "env": (list[str], "NAME=VALUE", "A variable for the code. Repeatable."),
}
# Paths stay text, since `DIR/.` is not `DIR` here.
PROJECT: Table = {
    "files": (list[str], "PATH", "A file or folder to copy in; `.` for all of this. Repeatable."),
    "out": (str, "DIR", "Where the expected files go."),
    "setup": (str, "CMD", "Installs dependencies first. Its work is cached."),
    "setup_files": (list[str], "NAME", "Show the setup only this input. Repeatable."),
    "setup_allow": (list[str], "HOST", "A host that the setup alone may reach. Repeatable."),
}


def flag_of(name: str) -> str:
    return "--" + re.sub("files$", "file", name).replace("_", "-")


def variables(assignments: list[str]) -> dict[str, str]:
    """Raises ValueError."""
    if not all("=" in assignment for assignment in assignments):
        raise ValueError("Give NAME=VALUE.")
    return dict(assignment.split("=", 1) for assignment in assignments)
