"""Windows and macOS as hosts, as far as Linux can play them."""

import _thread
import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from sandloop import Sandbox
from sandloop_executor.bridge import block_on


def test_every_host_module_imports_without_posix(tmp_path):
    script = Path(__file__).with_name("without_posix.py")
    assert subprocess.check_output([sys.executable, "-P", script, tmp_path], text=True) == ""


@pytest.mark.timeout(30)
def test_an_interrupt_that_wakes_no_thread_still_cancels_the_work(interruptible):
    async def work():
        await asyncio.sleep(0.02)
        _thread.interrupt_main()
        await asyncio.Event().wait()

    with pytest.raises(KeyboardInterrupt):
        block_on(work())


@pytest.fixture
def interruptible():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_a_result_is_kept_when_a_program_holds_the_original_open(tmp_path, monkeypatch):
    def replace(source, target, real=os.replace):
        if str(target).endswith("/table.csv"):
            raise PermissionError(13, "Access is denied")
        real(source, target)

    (tmp_path / "table.csv").write_text("old")
    monkeypatch.setattr(os, "replace", replace)
    with Sandbox(backend="host", work_dir=tmp_path) as box:
        assert box.run("echo new > table.csv", "sh").files == ["table.sandbox-1.csv"]
        assert (box.get("table.csv"), box.get("table.sandbox-1.csv")) == (b"old", b"new\n")


def test_nothing_is_written_through_a_junction(tmp_path, monkeypatch):
    def lstat(path, real=os.lstat, **options):
        status = real(path, **options)
        if not str(path).endswith("/junction"):
            return status
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return SimpleNamespace(**fields, st_reparse_tag=0xA0000003)

    (tmp_path / "junction").mkdir()
    monkeypatch.setattr(os, "lstat", lstat)
    with Sandbox(backend="host", work_dir=tmp_path) as box:
        assert box.run("mkdir -p junction; touch junction/new", "sh").files == []
    assert list((tmp_path / "junction").iterdir()) == []
