import pytest

from sandloop.programs import Inputs, Results, Stage
from sandloop_executor.bridge import block_on
from sandloop_executor.progress import ignore_progress
from sandloop_executor.single_use import Program


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current folder, with Sandloop's state beside it."""
    monkeypatch.setenv("SANDLOOP_HOME", str(tmp_path / "home"))
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def run(project, require):
    """Runs a shell script as `exec` would. The stage's notes come first among the result's."""

    def run(script, files=(".",), expect=(), out=".", setup=None, **options):
        async def work():
            given = {"backend": require("native")} | options
            async with Stage(Inputs.of(files), given, ignore_progress) as stage:
                await stage.set_up(setup)
                result = await stage.run(Program(script, "sh"), Results.of(expect, out))
            result.notes[:0] = stage.notes
            return result

        return block_on(work())

    return run
