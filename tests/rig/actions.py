"""As much of a GitHub runner as the repository's Action needs. Steps that `use` are passed over."""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


class Runner:
    def __init__(self, workspace, temp, **inputs):
        self.workspace, self.temp = workspace, temp
        defaults = {name: it.get("default", "") for name, it in ACTION["inputs"].items()}
        self.context = {f"inputs.{name}": it for name, it in (defaults | inputs).items()}
        self.context |= {"runner.temp": temp, "steps.python.outputs.python-path": sys.executable}

    def step(self, name, meanwhile=lambda shell: None):
        """Runs the step of this id, and keeps its outputs for later ones."""
        (step,) = (it for it in ACTION["runs"]["steps"] if it.get("id") == name)
        (outputs := self.temp / "outputs").write_text("")
        env = {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_JOB": "test",
            "GITHUB_OUTPUT": outputs,
            "GITHUB_STEP_SUMMARY": self.temp / "summary",
            "GITHUB_WORKSPACE": self.workspace,
            "RUNNER_TEMP": self.temp,
        } | {name: self._filled(value) for name, value in step.get("env", {}).items()}
        shell = subprocess.Popen(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.workspace / self._filled(step.get("working-directory", ".")),
            env=os.environ | {name: str(value) for name, value in env.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        meanwhile(shell)
        output = shell.communicate()
        for key, _, value in (line.partition("=") for line in outputs.read_text().splitlines()):
            self.context[f"steps.{name}.outputs.{key}"] = value
        return subprocess.CompletedProcess(shell.args, shell.returncode, *output)

    def _filled(self, text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda it: str(self.context.get(it[1], "")), text)
