"""What every test shares: real backends, and state kept away from the user's own."""

import os
import shutil
import sys
from functools import cache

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
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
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
