"""What every test shares: real backends, and state kept away from the user's own."""

import os
import shutil
import sys
from functools import cache

import pytest
from hypothesis import settings

from sandloop import SandboxError
from sandloop_executor.backends import engine

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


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


@pytest.fixture(scope="session", params=["native", "docker"])
def backend(request, require):
    """Each backend that isolates."""
    return require(request.param)


@pytest.fixture(scope="session", autouse=True)
def _own_state(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("SANDLOOP_", "OPENAI_", "OAI_")):
                patch.delenv(name)
        patch.setenv("SANDLOOP_HOME", str(tmp_path_factory.mktemp("home")))
        yield
