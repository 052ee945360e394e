"""Turning a refused host or a missing package into a question to the user."""

import dataclasses
import re

from sandloop_executor.network.allowlist import AllowList, Target
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox

from ..agents.user_input import InputFunc, ask, is_yes
from ..events import Emit
from .record import PermissionEvent

_MISSING = re.compile(r"^ModuleNotFoundError: No module named '([A-Za-z]\w{0,60})'$", re.MULTILINE)
_PACKAGES = {
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "PIL": "pillow",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


def missing_package(result: ExecutionResult) -> str | None:
    found = _MISSING.search(result.stderr[-300:]) if result.status == "error" else None
    return _PACKAGES.get(found[1], found[1]) if found else None


class Permissions:
    """Each thing is asked once. A yes restarts the sandbox with the wider settings."""

    def __init__(self, box: AsyncSandbox, input_func: InputFunc | None) -> None:
        self._box, self._input_func = box, input_func
        self._asked: set[str] = set()

    async def allow_hosts(self, result: ExecutionResult, emit: Emit) -> bool:
        """Whether any of the hosts that the block was refused is allowed now."""
        settings = self._box.settings
        wanted = dict.fromkeys(
            Target.parse(host, 443).suggestion() for host in result.refused_hosts
        )
        question = "The code wants to reach {}, and could send it your files. Allow that?"
        granted = [it for it in wanted if await self._agrees(question.format(it), emit)]
        if granted:
            await self._widen([*settings.allow.entries, *granted], settings.install, emit)
        return bool(granted)

    async def allow_install(self, package: str, emit: Emit) -> bool:
        settings = self._box.settings
        if settings.install or settings.backend == "host":
            return False
        question = (
            f"The code needs {package}. Let it install that, and other packages, in the sandbox?"
        )
        if agreed := await self._agrees(question, emit):
            await self._widen(list(settings.allow.entries), True, emit)
        return agreed

    async def _agrees(self, question: str, emit: Emit) -> bool:
        if self._input_func is None or question in self._asked:
            return False
        self._asked.add(question)
        return is_yes(await ask(self._input_func, f"{question} [y/N] ", "sandbox", emit))

    async def _widen(self, allow: list[str], install: bool, emit: Emit) -> None:
        emit(PermissionEvent(source="user", allow=allow, install=install))
        box = self._box
        box.settings = dataclasses.replace(box.settings, allow=AllowList(allow), install=install)
        await box.restart()
