"""The part of the suite that differs for a caller who is not root.

That caller's native sandboxes have a user namespace, and a watchdog in place of a cgroup. Its
containers are the same, but for who owns the files that come out.
"""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from sandloop import Sandbox, SandboxError

USER = 54321
PROJECT = Path(__file__).parents[3]
CHOSEN = """
    native and (script and not test_output.py and not test_time.py or test_limits.py)
    or docker and (caller_can_delete or files_go_in_and_out and script)
"""


def view_that_reaches(paths):
    """bubblewrap's options for a private view of this machine, in which anyone can enter these."""
    covers, binds = {}, []
    for path in sorted({Path(path).resolve() for path in paths}):
        if closed := [up for up in path.parents if not up.stat().st_mode & stat.S_IXOTH]:
            covers[closed[-1]] = ["--tmpfs", closed[-1]]
            binds += ["--dir", path.parent, "--bind", path, path]
    return ["--dev-bind", "/", "/", *(word for cover in covers.values() for word in cover), *binds]


def engine_group():
    socket = Path(os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://"))
    return f"--groups={socket.stat().st_gid}" if socket.exists() else "--clear-groups"


@pytest.mark.timeout(1500)
@pytest.mark.skipif(os.geteuid() != 0, reason="The suite has just run as a caller who is not root.")
def test_it_passes_for_an_ordinary_user(require):
    require("native")
    with suppress(SandboxError), Sandbox(backend="docker"):
        pass  # That user could not build the image with this user's pip settings.
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, USER, USER)
        view = view_that_reaches([sys.prefix, sys.base_prefix, PROJECT, home])
        as_user = ["setpriv", f"--reuid={USER}", f"--regid={USER}", engine_group()]
        tests = [Path(__file__).parent, "-q", "-pno:cacheprovider", f"--basetemp={home}/tests"]
        tests += ["-k", " ".join(CHOSEN.split())]
        run = subprocess.run(
            [shutil.which("bwrap"), *view, *as_user, sys.executable, "-m", "pytest", *tests],
            cwd=PROJECT,
            env=os.environ | {"HOME": home, "HYPOTHESIS_STORAGE_DIRECTORY": home},
            capture_output=True,
            text=True,
        )
    assert run.returncode == 0, run.stdout + run.stderr
