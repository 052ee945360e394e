"""Getting a base when the engine holds none and the registry is down."""

import os
import shutil
import threading

import pytest

from sandloop_executor.errors import ImageError
from sandloop_executor.images import base, build_image


@pytest.fixture(autouse=True)
def _no_base(dead_registry, monkeypatch):
    monkeypatch.setattr(base, "PYTHON_BASE", f"{dead_registry}/python")
    monkeypatch.setattr(base, "BOOTSTRAPPED_BASE", "sandloop-base:absent")


def test_with_no_tool_it_says_what_to_install(client, monkeypatch):
    monkeypatch.setenv("PATH", "")

    with pytest.raises(ImageError, match="apt-get install mmdebstrap"):
        build_image(client, "minimal")


@pytest.mark.skipif(not shutil.which("mmdebstrap"), reason="mmdebstrap is not installed")
@pytest.mark.skipif(os.geteuid() and not shutil.which("newuidmap"), reason="uidmap is missing")
def test_a_cancelled_bootstrap_gets_to_undo_its_mounts(client, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    cancelled = threading.Event()

    def cancel_once_mounted(progress):
        if "installing essential packages" in progress.detail:
            cancelled.set()

    with pytest.raises(ImageError, match="cancelled"):
        build_image(client, "minimal", on_progress=cancel_once_mounted, cancelled=cancelled)

    # The user that mmdebstrap maps to root cannot remove its own folder from a private one.
    assert [*tmp_path.glob("sandloop*"), *tmp_path.glob("*/*")] == []
