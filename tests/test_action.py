"""The GitHub Action, but for its slow steps: installing Sandloop and building the image."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import platformdirs
import pytest
import yaml

from tests.rig.actions import ACTION, ROOT, Runner

STEPS = ACTION["runs"]["steps"]


@pytest.fixture
def runner(tmp_path, require):
    """A runner whose cache held Sandloop's environment."""
    workspace, temp = tmp_path / "workspace", tmp_path / "temp"
    workspace.mkdir()
    (temp / "sandloop").mkdir(parents=True)
    (temp / "sandloop/venv").symlink_to(sys.prefix)
    return lambda **inputs: Runner(workspace, temp, **{"backend": require("native")} | inputs)


@pytest.fixture
def actionlint():
    """With shellcheck beside it, which it uses for the scripts."""
    if found := shutil.which("actionlint"):
        return Path(found)
    tools = platformdirs.user_cache_path("sandloop-tests", appauthor=False) / "actionlint"
    if not (tools / "bin/actionlint").exists():
        if not shutil.which("micromamba"):
            reason = "This needs actionlint, or micromamba to fetch it from conda-forge."
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
        create = ["micromamba", "create", "-qy", "-p", tools, "-c", "conda-forge"]
        subprocess.run([*create, "actionlint", "shellcheck"], check=True)
    return tools / "bin/actionlint"


def test_actionlint_passes_the_action_and_the_documented_workflow(actionlint, tmp_path):
    # actionlint reads only a composite action's metadata, so its steps are shown as a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: it["value"] for name, it in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "steps": STEPS, "outputs": outputs}
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    (workflows / "steps.yml").write_text(yaml.safe_dump(steps))
    recipe = re.search(r"```yaml\n(on: .*?)```", (ROOT / "docs/ci.md").read_text(), re.S)[1]
    (workflows / "recipe.yml").write_text(re.sub(r"\S+/sandloop@\S+", "./", recipe))
    env = os.environ | {"PATH": f"{actionlint.parent}:{os.environ['PATH']}"}
    linted = subprocess.run([actionlint], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout + linted.stderr


def test_no_expression_is_spliced_into_a_script():
    assert not [step["id"] for step in STEPS if "${{" in step.get("run", "")]


def test_run_keeps_inputs_as_text_and_passes_the_exit_code_on(runner):
    script = 'cat "$NAME" made > "out; touch pwned"\necho "::error::$GITHUB_OUTPUT."; exit 3 | cat'
    runner = runner(
        run=script,
        setup="echo setup > made",
        expect="out; touch pwned\n",
        options="--env=NAME=$(touch pwned)\n\n--memory=256m",
    )
    (runner.workspace / "$(touch pwned)").write_text("input\n")
    assert runner.step("version").returncode == runner.step("install").returncode == 0
    done = runner.step("run")
    assert (done.returncode, done.stdout) == (3, "\\u003a:error::.\n"), done.stderr
    assert (runner.workspace / "out; touch pwned").read_text() == "input\nsetup\n"
    assert not (runner.workspace / "pwned").exists()
    assert runner.context["steps.run.outputs.exit-code"] == "3"
    assert runner.context["steps.run.outputs.setups"].startswith("sandloop-setups-test-")
    assert len(runner.context["steps.version.outputs.key"]) == 32


def test_batch_writes_its_reports(runner):
    runner = runner(batch="-jobs.jsonl", junit="reports/junit.xml")
    (runner.workspace / "-jobs.jsonl").write_text('{"id": "a", "code": "print(1)"}')
    done = runner.step("run")
    assert done.returncode == 0, done.stderr
    results = Path(runner.context["steps.run.outputs.results"])
    assert json.loads(results.read_text())["stdout"] == "1\n"
    assert 'tests="1"' in (runner.workspace / "reports/junit.xml").read_text()
    assert "1 of 1 passed" in (runner.temp / "summary").read_text()


def test_a_cancelled_batch_still_writes_its_report(runner):
    def cancel(shell):
        assert "first" in shell.stderr.readline()
        shell.send_signal(signal.SIGTERM)

    runner = runner(batch="jobs.jsonl", junit="junit.xml", options="--jobs=1")
    jobs = '{"id": "first", "command": "false"}\n{"id": "endless", "command": "sleep 600"}'
    (runner.workspace / "jobs.jsonl").write_text(jobs)
    assert runner.step("run", cancel).returncode == 143
    assert 'type="not_run"' in (runner.workspace / "junit.xml").read_text()


def test_it_takes_one_of_run_and_batch(runner):
    assert runner().step("run").returncode == runner(run="a", batch="b").step("run").returncode == 2
