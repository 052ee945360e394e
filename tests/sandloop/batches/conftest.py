import pytest


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch, require):
    monkeypatch.setenv("SANDLOOP_BACKEND", require("native"))
    monkeypatch.setenv("SANDLOOP_HOME", str(tmp_path / "home"))
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


@pytest.fixture
def no_sandbox(monkeypatch):
    """Fails the test if anything starts."""

    async def start(launch):
        pytest.fail("A sandbox was started.")

    monkeypatch.setattr("sandloop_executor.session.start_guest", start)
