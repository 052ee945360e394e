"""What our images are built on: Python's own image, or Debian's packages where none can be had."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from docker import DockerClient

from sandloop_executor.errors import ImageError
from sandloop_executor.images.job import POLL_SECONDS, Job
from sandloop_executor.images.registry import PullError, is_present, pull

PYTHON_BASE = "python:3.11-slim"
_SUITE = "bookworm"
BOOTSTRAPPED_BASE = f"sandloop-base:{_SUITE}"
_CONTENTS = ("--variant=minbase", "--include=python3,python3-venv,ca-certificates,tzdata", _SUITE)
_OTHER_BASE = "load any image with Python 3.11+ and run `sandloop image build --base IMAGE`"


def ensure_base(client: DockerClient, job: Job) -> str:
    """The name of a base that the engine holds, pulled or bootstrapped if it held none."""
    for base in (PYTHON_BASE, BOOTSTRAPPED_BASE):
        if is_present(client, base):
            return base
    try:
        pull(client, PYTHON_BASE, job)
    except PullError as error:
        _bootstrap(client, job, why=f"{PYTHON_BASE} could not be pulled ({error})")
        return BOOTSTRAPPED_BASE
    return PYTHON_BASE


def _bootstrap(client: DockerClient, job: Job, why: str) -> None:
    with tempfile.TemporaryDirectory(prefix="sandloop-base-") as folder:
        archive, root = str(Path(folder, "base.tar")), str(Path(folder, "root"))
        if shutil.which("mmdebstrap"):
            _run(["mmdebstrap", *_CONTENTS, archive], job, why)
        elif shutil.which("debootstrap"):
            _run(["debootstrap", *_CONTENTS, root], job, why)
            _run(["tar", "-C", root, "--exclude=*.deb", "-cf", archive, "."], job, why)
        else:
            raise ImageError(
                f"{why}, and neither mmdebstrap nor debootstrap is here to make a base without a "
                "registry. Let the engine reach the registry, or on Debian or Ubuntu run "
                f"`sudo apt-get install mmdebstrap`, or {_OTHER_BASE}."
            )
        job.report("Importing the base")
        repository, tag = BOOTSTRAPPED_BASE.split(":")
        path = "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        client.api.import_image_from_file(archive, repository, tag, changes=[path])


def _run(command: list[str], job: Job, why: str) -> None:
    # A file and not a pipe: a tool whose reader has gone dies before it has undone its mounts.
    with (
        tempfile.NamedTemporaryFile() as output,
        open(output.name, errors="replace") as log,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        ) as process,
    ):
        try:
            while process.returncode is None:
                job.raise_if_cancelled()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
                job.log(log.read())
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGTERM)
    if process.returncode:
        if os.geteuid() and not shutil.which("newuidmap"):
            remedy = "For a user who is not root, it needs `sudo apt-get install uidmap`"
        else:
            remedy = "Check that Debian's packages can be reached from here"
        raise job.failure(
            f"{why}, and {command[0]} could not make a base instead:",
            f"{remedy}, or {_OTHER_BASE}.",
        )
