"""`pip install` in real sandboxes, from an index on the host's loopback."""

import platform

import pytest

from sandloop import Sandbox
from tests.rig.package_index import PASSWORD, PackageIndex

BINARY = f"cp39-abi3-manylinux2014_{platform.machine()}"


@pytest.fixture(scope="module")
def stocked():
    with PackageIndex() as index:
        needs = ["Requires-Dist: Its.Base<2", "Requires-Dist: binary; extra == 'fast'"]
        index.add_wheel("tool", metadata=[*needs, "Provides-Extra: fast"], command="tool")
        index.add_wheel("Its.Base", "1.0")
        index.add_wheel("Its.Base", "2.0")
        index.add_wheel("binary", tag=BINARY)
        index.add_wheel("binary", "2.0", tag="cp39-abi3-win_amd64")
        index.add_wheel("numpy", "99")
        index.add_wheel("hooked", files={"hooked.pth": "import sys; sys.hooked = True\n"})
        source = f"{index.url}/files/{index.add_source('built', 'raise SystemExit')}"
        index.add_wheel("lure", metadata=[f"Requires-Dist: built @ {source}"])
        yield index


@pytest.fixture
def index(stocked, monkeypatch):
    for name, value in stocked.env.items():
        monkeypatch.setenv(name, value)
    stocked.requests.clear()
    return stocked


@pytest.fixture(scope="module")
def minimal(require):
    """Built before a test hides the settings that a build needs."""
    with Sandbox(backend=require("docker"), image="minimal"):
        return "minimal"


def output(box, code, language="python"):
    result = box.run(code, language)
    assert (result.status, result.notes) == ("ok", []), str(result)
    return result.stdout.splitlines()


def test_what_is_installed_is_there_for_every_later_block_and_command(backend, index):
    with Sandbox(backend=backend, install=True) as box:
        output(box, "import numpy; assert numpy.__version__ != '99'")
        installing = (
            "pip install -v 'tool[fast]' hooked 'numpy>50' && tool && env && pip config list"
        )
        said = output(box, installing, "sh")
        assert "ran tool" in said
        assert PASSWORD not in str(said)
        assert index.authority not in str(said)
        assert box.run("while True: pass", timeout=0.1).status == "timeout"

        code = "import numpy, binary, its_base, sys\n"
        code += "print(numpy.__version__, binary.TAG, its_base.__version__, sys.hooked)"
        assert output(box, code) == [f"99 {BINARY} 1.0 True"]
        box.put("test_it.py", "def test_it(): import tool")
        assert "1 passed" in output(box, "pytest -q -p no:cacheprovider", "sh")[-1]


def test_a_script_can_install_and_import_and_a_second_sandbox_asks_for_nothing(backend, index):
    code = """
import subprocess, sys
subprocess.run([sys.executable, "-m", "pip", "install", "-q", "its-base==2.*"], check=True)
import its_base
print(its_base.__version__)
"""
    for _ in range(2):
        index.requests.clear()
        with Sandbox(backend=backend, install=True) as box:
            assert output(box, code) == ["2.0"]
    assert index.requests == []


def test_a_kernel_can_install_and_keeps_its_variables(backend, index):
    with Sandbox(backend=backend, install=True, kernel=True) as box:
        output(box, "kept = 42\n%pip install -q binary")
        assert output(box, "import binary; print(kept, binary.TAG)") == [f"42 {BINARY}"]
        assert box.run("while True: pass", timeout=0.2).status == "timeout"
        assert output(box, "!python -c 'import binary; print(binary.TAG)'") == [BINARY]


def test_the_minimal_image_can_install_until_a_restart(minimal, index):
    with Sandbox(image=minimal, install=True) as box:
        assert output(box, "python3 -m pip install -q tool && tool", "sh") == ["ran tool"]
        box.restart()
        assert "ModuleNotFoundError" in box.run("import tool").stderr


def test_the_host_never_follows_a_dependency_that_is_a_url(backend, index):
    with Sandbox(backend=backend, install=True) as box:
        result = box.run("no_proxy= NO_PROXY= pip install lure", "sh")
    assert (result.status, result.refused_hosts) == ("error", [index.authority])
    assert set(index.downloads) <= {"lure-1.0-py3-none-any.whl"}


def test_without_the_option_pip_fails_at_once_and_the_note_names_it(backend, index):
    with Sandbox(backend=backend) as box:
        result = box.run("pip install tool", "sh")
    assert result.status == "error"
    assert "Retrying" not in result.output
    assert result.notes == [
        "Packages cannot be installed. To allow it, pass --install (install=True)."
    ]
    assert (result.refused_hosts, index.requests) == ([], [])
