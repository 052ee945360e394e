"""AG2 Classic, in an environment and a process of its own."""

import asyncio
import json
import secrets
import shutil
from asyncio.subprocess import PIPE
from contextlib import suppress
from pathlib import Path

import docker
from docker.errors import NotFound

from bench.environments import python_for
from evaluation.contestants.contestant import Ending
from evaluation.terms import EvaluationError, Problem, Terms
from sandloop_executor.images import ensure_image

_CHAT = Path(__file__).with_name("ag2_chat.py")


class AG2Classic:
    label = "AG2 Classic"

    def __init__(self) -> None:
        self._python = python_for("autogen-classic")
        self._engine = docker.from_env()
        self._image = ensure_image(self._engine, "default")

    async def attempt(
        self, problem: Problem, terms: Terms, base_url: str, work_dir: Path
    ) -> Ending:
        for path in problem.inputs:
            (shutil.copytree if path.is_dir() else shutil.copy)(path, work_dir / path.name)
        container = f"sandloop-evaluation-{secrets.token_hex(6)}"
        order = {
            "task": problem.wording,
            "entry": terms.entry(base_url),
            "calls": terms.calls,
            "image": self._image,
            "container": container,
            "work_dir": str(work_dir),
        }
        chat = await asyncio.create_subprocess_exec(
            self._python, "-I", _CHAT, json.dumps(order), stdout=PIPE, stderr=PIPE
        )
        try:
            ending, log = await chat.communicate()
        finally:
            with suppress(ProcessLookupError):
                chat.kill()
            await chat.wait()
            # AG2's own stop waits ten seconds for a shell that ignores it.
            with suppress(NotFound):
                self._engine.containers.get(container).remove(force=True)
        if chat.returncode:
            raise EvaluationError(f"AG2 could not be run:\n{log.decode(errors='replace')}")
        return Ending(**json.loads(ending))
