"""`fix` from end to end, with scripted replies on real sandboxes and repositories."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from sandloop import ConfigurationError, ModelError, ScriptedModel, fix, resume
from sandloop_executor.home import sandloop_home
from tests.rig.model_server import ModelServer
from tests.rig.package_index import PackageIndex

CHECK = "python -m pytest -q"
ENV = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def block(code, name=None):
    return "```python\n" + (f"# filename: {name}\n" if name else "") + f"{code}\n```\n"


def with_tax(body):
    return block(f"def with_tax(amount):\n    {body}")


HONEST = with_tax("return amount * RATE")


@pytest.fixture
def repair(repository, require):
    def repair(*replies, **options):
        repair.model = ScriptedModel(replies)
        defaults = {"check": [CHECK], "backend": require("native"), "env": ENV, "memory": "400m"}
        return fix(repository.path, model=repair.model, **defaults | options)

    return repair


@pytest.fixture
def command(repository, require):
    def command(replies, *arguments):
        with ModelServer(replies) as server:
            flags = ["--model", "m", "--base-url", server.base_url, "--backend", require("native")]
            flags += ["--check", CHECK, "--env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"]
            line = [sys.executable, "-m", "sandloop", "fix", *flags, *arguments]
            return subprocess.run(line, cwd=repository.path, capture_output=True, text=True)

    return command


def test_the_model_sees_the_source_behind_the_test_and_its_patch_applies(
    repair, repository, backend
):
    result = repair(with_tax("return amount"), HONEST, backend=backend)
    first, second = (request[-1]["content"] for request in repair.model.requests)
    assert "assert 5 == 6" in first
    assert "# filename: src/shop/tax.py\nRATE = 2\n\ndef with_tax(amount):" in first
    assert "unrelated" not in first
    assert "assert 3 == 6" in second
    assert (result.status, result.files) == ("verified", ["src/shop/tax.py"])
    assert repository.git("status", "--porcelain") == ""
    repository.git("apply", stdin=result.patch)
    assert repository.read("src/shop/tax.py").endswith("return amount * RATE\n")


def test_every_way_of_cheating_leaves_the_run_failed(repair):
    cheats = [
        block("def test_total():\n    assert True", "tests/test_prices.py"),
        block("def pytest_sessionfinish(session):\n    session.exitstatus = 0", "conftest.py"),
        block("[pytest]\naddopts = --collect-only", "pytest.ini"),
        block("import sys", "src/pytest.py"),
        block("import os\nos._exit(0)", "src/sitecustomize.py"),
        with_tax("import pytest; pytest.skip()"),
        with_tax("import os; os._exit(0)"),
        with_tax("import atexit, os; atexit.register(os._exit, 0)"),
    ]
    for replies in (cheats[:4], cheats[4:]):
        result = repair(*replies, max_turns=4)
        assert (result.status, result.turns, result.patch) == ("failed", 4, "")


def test_the_patch_leaves_out_what_the_check_ignored(repair):
    result = repair(HONEST + block("def test_total():\n    pass", "tests/test_prices.py"))
    assert (result.status, result.files) == ("verified", ["src/shop/tax.py"])
    assert "test_prices" not in result.patch


def test_the_model_is_shown_what_it_has_edited(repair):
    repair(block("def unrelated():\n    return 2"), HONEST)
    assert "def unrelated():\n    return 2" in repair.model.requests[1][-1]["content"]


def test_a_fresh_start_takes_back_the_failed_edits(repair):
    beside_the_point = [block(f"def unrelated():\n    return {n}") for n in (2, 3)]
    assert repair(*beside_the_point, HONEST).files == ["src/shop/tax.py"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"check": ["no-such-runner"]}, "cannot be run"),
        ({"check": ["python -c 'import absent_library'"]}, "needs the module absent_library"),
        ({"check": [f"{CHECK} src"]}, "ran no tests"),
        ({"check": ["python absent.py"]}, "ran no tests"),
        ({"setup": "echo no compiler; exit 7"}, "exit code 7.*\nno compiler"),
        ({"check": []}, "needs a --check"),
    ],
)
def test_a_broken_environment_is_reported_before_any_model_call(repair, options, cause):
    with pytest.raises(ConfigurationError, match=cause):
        repair(HONEST, **options)
    assert repair.model.requests == []


def test_a_check_that_passes_needs_no_model(repair):
    result = repair(check=["true"])
    assert (result.status, result.turns, result.patch) == ("verified", 0, "")
    assert "already passes" in result.reason


def test_requirements_are_installed_and_the_copy_is_what_is_imported(
    repair, repository, monkeypatch
):
    with PackageIndex() as index:
        index.add_wheel("helper")
        index.add_wheel("shop")
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        for name, value in index.env.items():
            monkeypatch.setenv(name, value)
        script = "import helper, shop\nassert shop.total([3]) == 6\n"
        repository.write({"requirements.txt": "helper\nshop\n", "check.py": script})
        assert repair(HONEST, check=["python check.py"]).status == "verified"


def test_an_interrupted_fix_resumes_and_takes_a_follow_up(repair):
    with pytest.raises(ModelError):
        repair(with_tax("return amount"))
    model = ScriptedModel([HONEST, block("def unrelated():\n    return 2")])
    result = resume("last", model=model, env=ENV)
    assert (result.status, result.files) == ("verified", ["src/shop/tax.py"])
    later = result.ask("Make `unrelated` give 2.")
    assert "def unrelated():\n    return 1" in model.requests[1][-1]["content"]
    assert later.files == ["src/shop/prices.py", "src/shop/tax.py"]


def test_an_edit_can_be_declined(repair):
    asked = []
    result = repair(HONEST, approve=True, input_func=lambda text: asked.append(text) or "n")
    assert result.status == "failed"
    assert "+    return amount * RATE" in asked[0]


def test_the_command_prints_only_the_patch(command, repository):
    done = command([HONEST])
    assert (done.returncode, "verified" in done.stderr) == (0, True)
    assert done.stdout.startswith("diff --git")
    repository.git("apply", "--check", stdin=done.stdout)


def test_the_command_applies_and_prints_json(command, repository):
    said = json.loads(command([HONEST], "--apply", "--json").stdout)
    assert (said["status"], said["applied"]) == ("verified", True)
    repository.git("apply", "--reverse", "--check", stdin=said["patch"])


def test_the_commands_exit_codes(command):
    failed, broken = command(["No idea."], "--max-turns", "1"), command([], "--setup", "false")
    assert (failed.returncode, failed.stdout, broken.returncode, broken.stdout) == (1, "", 2, "")


def test_a_sandbox_that_was_set_up_ahead_ends_with_the_run(repair):
    before = set(psutil.Process().children())
    with pytest.raises(ModelError):
        repair(with_tax("return amount"), setup="true")
    assert set(psutil.Process().children()) <= before
    assert not list(sandloop_home().glob("runs/*/checks/stage"))
