"""`Bench`: the fresh sandbox that checks run in, with the witness installed."""

import json
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sandloop_executor.errors import SandboxError
from sandloop_executor.options import MIB, SandboxOptions
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox

from ...agents.feedback import shorten
from ...programs.setups import SETUP_TIME, check_setup
from .testimony import Testimony

_WITNESS = Path(__file__).with_name("witness")
_CHORE_TIME = 60
_INSTALLED = """
for it in "$VIRTUAL_ENV"/lib/*/site-packages/*.dist-info; do
    [ -e "$it/direct_url.json" ] || basename "$it"
done
"""


@dataclass(frozen=True, slots=True)
class Environment:
    setup: str = ""
    """A command that is run first, on the user's files alone."""
    import_from: Sequence[str] = ()
    """Folders of the work directory whose modules come before installed ones."""


async def environment_like(box: AsyncSandbox) -> Environment:
    """The packages that were installed in `box`, fetched anew in case they were edited there."""
    if not box.settings.install:
        return Environment()
    listing = await box.run(_INSTALLED, "sh", timeout=_CHORE_TIME)
    pins = re.findall(r"^(\w[\w.]*)-(\d[\w.+]*)\.dist-info$", listing.stdout, re.MULTILINE)
    installs = [f"{name}=={version}" for name, version in pins]
    # If one is not to be had, the check says what it misses.
    command = f"pip install --quiet --no-deps {' '.join(installs)} || true"
    return Environment(command if installs else "")


class Bench:
    def __init__(self, like: AsyncSandbox, stage: Path) -> None:
        settings = like.settings
        self.modules: set[str] = set()
        """The names that can be imported from outside the work directory."""
        self._folder = self._root = ""
        # By name, so that an option which is added later is carried over too.
        options: dict[str, Any] = {
            it: getattr(settings, it) for it in SandboxOptions.__annotations__
        }
        options |= {
            "work_dir": stage,
            "backend": like.backend,
            "kernel": False,
            "max_output": max(settings.max_output, MIB),
            "allow": settings.allow.entries,
        }
        self._box = AsyncSandbox(on_progress=like.on_progress, **options)

    async def set_up(self, environment: Environment) -> None:
        """Raises ConfigurationError if the environment's command fails."""
        if environment.setup:
            timeout = max(self._box.settings.timeout, SETUP_TIME)
            result = await self._box.run(environment.setup, "sh", timeout=timeout)
            check_setup(environment.setup, result, shorten(result.output, 2000))
        call = f"install({_witness_files()!r}, {list(environment.import_from)!r})"
        program = shlex.quote((_WITNESS / "install.py").read_text("utf-8") + call)
        # Started elsewhere, so that the work directory's own modules are not counted.
        result = await self._chore(f"cd / && printf %s {program} | python3 -")
        try:
            installed = json.loads(result.stdout.splitlines()[-1])
        except (ValueError, IndexError):
            raise SandboxError(f"The sandbox for the checks did not come up: {result}") from None
        self._folder, self.modules = shlex.quote(installed["folder"]), set(installed["modules"])
        self._root = installed["root"]

    async def run(
        self, command: str, changed: Collection[str], judges: Collection[str]
    ) -> tuple[ExecutionResult, Testimony]:
        folder = self._folder
        settings = json.dumps({"root": self._root, "changed": [*changed], "judges": [*judges]})
        await self._chore(
            f"cd {folder} && : > log && printf %s {shlex.quote(settings)} > settings.json"
        )
        result = await self._box.run(f". {folder}/activate; {command}", "sh")
        log = await self._chore(f"cat {folder}/log")
        return result, Testimony.read(log.stdout if log.status == "ok" else None)

    async def close(self) -> None:
        await self._box.close()

    async def _chore(self, script: str) -> ExecutionResult:
        return await self._box.run(script, "sh", timeout=_CHORE_TIME)


@cache
def _witness_files() -> dict[str, str]:
    def target(name: str) -> str:
        return name if name == "sitecustomize.py" else f"sandloop_witness/{name}"

    return {target(file.name): file.read_text("utf-8") for file in _WITNESS.glob("*.py")}
