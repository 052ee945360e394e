"""What every test shares: real backends, and state kept away from the user's own."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote_plus

import pytest
from hypothesis import settings

from sandloop import SandboxError
from sandloop_executor.backends import engine
from tests.rig import cluster

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--kubernetes", action="store_true", help="as `scripts/cluster test` gives it")


def pytest_configure(config):
    config.addinivalue_line("markers", "cluster: needs the cluster that scripts/cluster runs")


def _runs_on_pods(item):
    return hasattr(item, "callspec") and item.callspec.params.get("backend") == "kubernetes"


def pytest_collection_modifyitems(config, items):
    """With --kubernetes the tests that need the cluster run, and without it all the others."""
    chosen, others = [], []
    for item in items:
        needs_it = _runs_on_pods(item) or bool(item.get_closest_marker("cluster"))
        (chosen if needs_it == config.getoption("kubernetes") else others).append(item)
    config.hook.pytest_deselected(items=others)
    items[:] = chosen


def _missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@cache
def _why_unavailable(backend):
    if backend == "docker":
        try:
            engine.connect().ping()
        except SandboxError as error:
            return str(error)
    if backend == "native" and (sys.platform != "linux" or not shutil.which("bwrap")):
        return "The native backend needs Linux and bubblewrap."
    return None


@pytest.fixture(scope="session")
def require():
    """`require("docker")` skips a test whose backend is missing here. In CI it fails instead."""

    def require(backend):
        if reason := _why_unavailable(backend):
            _missing(reason)
        return backend

    return require


@pytest.fixture(scope="session", params=["native", "docker", "kubernetes"])
def backend(request, require):
    """Each backend that isolates."""
    return require(request.param)


@pytest.fixture(scope="session", autouse=True)
def _own_state(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("SANDLOOP_", "OPENAI_", "OAI_")) or name in ("COLUMNS", "LINES"):
                patch.delenv(name)
        patch.setenv("SANDLOOP_HOME", str(tmp_path_factory.mktemp("home")))
        # No test may reach a cluster of the user's own.
        patch.setenv("KUBECONFIG", os.devnull)
        if request.config.getoption("kubernetes"):
            patch.setenv("KUBECONFIG", cluster.script("kubeconfig"))
            patch.setenv("no_proxy", f"{cluster.NODE_ADDRESS},{os.environ.get('no_proxy', '')}")
            if any(map(_runs_on_pods, request.session.items)):
                cluster.default_image()
        yield


@pytest.fixture(scope="session")
def embedder():
    if not find_spec("onnxruntime"):
        _missing("This needs onnxruntime, which has no wheel for this Python.")


@pytest.fixture(scope="session")
def chromium():
    if not (found := shutil.which("chromium")):
        _missing("This needs Chromium. Run scripts/install-browser.")
    return found


@pytest.fixture(scope="session")
def mongodb():
    """The URI of a real server, which listens on a socket file and nowhere else."""
    script = Path(__file__).parents[1] / "scripts" / "install-mongod"
    if (found := subprocess.run([script], capture_output=True, text=True)).returncode:
        _missing(f"This needs mongod. {found.stderr}")
    with tempfile.TemporaryDirectory() as folder:
        socket = f"{folder}/mongod.sock"
        where = [
            "--dbpath",
            folder,
            "--bind_ip",
            socket,
            "--nounixsocket",
            "--logpath",
            f"{folder}/log",
        ]
        with subprocess.Popen([found.stdout.strip(), *where]) as server:
            try:
                yield f"mongodb://{quote_plus(socket)}/?serverSelectionTimeoutMS=120000"
            finally:
                server.kill()
