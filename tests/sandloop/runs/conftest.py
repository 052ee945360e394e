import pytest
from typer.testing import CliRunner

from sandloop import ScriptedModel, solve
from sandloop.cli import app
from tests.sandloop.runs.scripts import SMALL


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has a store of its own, and works in an empty folder."""
    monkeypatch.setenv("SANDLOOP_HOME", str(tmp_path / "home"))
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return tmp_path / "home"


@pytest.fixture
def record(require):
    """Makes a run from a model's replies."""

    def record(*replies, task="Do it.", **options):
        require("native")
        return solve(task, model=ScriptedModel(replies), **(SMALL | options))

    return record


@pytest.fixture
def command():
    """The command in this process, which spares each test an interpreter's start."""
    return lambda *arguments: CliRunner().invoke(
        app, list(map(str, arguments)), catch_exceptions=False
    )
