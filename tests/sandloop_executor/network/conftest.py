"""A host whose own proxies and package indexes are out of the picture."""

import os

import pytest

from sandloop import Sandbox


@pytest.fixture(scope="session")
def backend(backend):
    """Its image is built before a test hides the settings that a build needs."""
    with Sandbox(backend=backend):
        return backend


@pytest.fixture(autouse=True)
def _no_host_settings(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("PIP_"):
            monkeypatch.delenv(name)
