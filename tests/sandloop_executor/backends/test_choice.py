"""Which backend runs when none is named."""

import hashlib
import json

import pytest

from sandloop import Sandbox, SandboxError
from tests.sandloop_executor.observing import printed


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    """As with Docker Desktop installed but not running: the current context leads nowhere."""
    context = tmp_path / "contexts/meta" / hashlib.sha256(b"stopped").hexdigest() / "meta.json"
    context.parent.mkdir(parents=True)
    endpoints = {"docker": {"Host": f"unix://{tmp_path}/none.sock", "SkipTLSVerify": False}}
    context.write_text(json.dumps({"Name": "stopped", "Metadata": {}, "Endpoints": endpoints}))
    (tmp_path / "config.json").write_text(json.dumps({"currentContext": "stopped"}))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT"):
        monkeypatch.delenv(name, raising=False)


def test_docker_is_the_default(require):
    require("docker")
    with Sandbox() as box:
        assert box.backend == "docker"


def test_with_no_engine_it_is_native(require, no_engine):
    require("native")
    with Sandbox() as box:
        assert (box.backend, printed(box, "print(1)")) == ("native", "1")


@pytest.mark.parametrize(
    "asked", [{"backend": "docker"}, {"image": "minimal"}, {"runtime": "runc"}]
)
def test_there_is_no_fallback_for_one_who_asked_for_docker(no_engine, asked):
    with pytest.raises(SandboxError, match=r"No Docker engine answers.*Start Docker"):
        Sandbox(**asked).start()


def test_there_is_no_fallback_from_an_engine_that_was_named(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", address := f"unix://{tmp_path}/none.sock")
    with pytest.raises(SandboxError, match=f"{address}.*No such file.*unset DOCKER_HOST"):
        Sandbox().start()


def test_with_neither_one_message_gives_both_remedies(no_engine, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxError, match=r'(?s)Start Docker.*native: .*backend="host"'):
        Sandbox().start()


def test_the_environment_can_name_the_backend(monkeypatch):
    monkeypatch.setenv("SANDLOOP_BACKEND", "host")
    with Sandbox() as box:
        assert box.backend == "host"
