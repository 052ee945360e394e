"""One program, one scripted server, and a process for each library."""

import ast
import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tests.rig.model_server import Call, ModelServer, Reply

from bench.environments import python_for

_WORKER = Path(__file__).with_name("worker.py")
_ENVIRONMENTS = {"autogen": "autogen-classic", "sandloop": "sandloop"}


@dataclass(frozen=True)
class Program:
    """Its `REPLIES` are the model's, of which the last repeats. `TYPED` is what the user types.

    A reply is text, or a list of (tool, arguments).
    """

    name: str
    source: str
    replies: list[Any]
    typed: list[str]

    @classmethod
    def read(cls, path: Path) -> Self:
        source = path.read_text("utf-8")
        constants = {
            target.id: ast.literal_eval(node.value)
            for node in ast.parse(source).body
            if isinstance(node, ast.Assign)
            and isinstance(target := node.targets[0], ast.Name)
            and target.id in ("REPLIES", "TYPED")
        }
        return cls(path.stem, source, constants.get("REPLIES", []), constants.get("TYPED", []))


class Stage:
    def __init__(self) -> None:
        self._replies: list[Any] = []
        self.server = ModelServer([self._answer])

    def _answer(self, request: dict[str, Any]) -> Reply:
        reply = self._replies[min(len(self.server.requests), len(self._replies)) - 1]
        if isinstance(reply, str):
            return Reply(reply)
        return Reply(calls=[Call(name, arguments) for name, arguments in reply])

    @contextmanager
    def worker(self, library: str) -> Iterator[subprocess.Popen[str]]:
        entry = {"model": "scripted", "api_key": "sk-none", "base_url": self.server.base_url}
        models = json.dumps([entry | {"price": [1, 2], "tags": ["plain"]}])
        with subprocess.Popen(
            [python_for(_ENVIRONMENTS[library]), "-P", "-W", "ignore", _WORKER],
            env=os.environ | {"OAI_CONFIG_LIST": models},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            yield process

    def run(self, program: Program, library: str, worker: subprocess.Popen[str]) -> dict[str, Any]:
        """What the program left in its variables, and the requests that it made."""
        assert worker.stdin and worker.stdout
        self._replies = program.replies
        self.server.requests.clear()
        source = re.sub(r"^from autogen\b", f"from {library}", program.source, flags=re.M)
        print(json.dumps({"source": source, "typed": program.typed}), file=worker.stdin, flush=True)
        left: dict[str, Any] = json.loads(worker.stdout.readline())
        return left | {"requests": list(self.server.requests)}
