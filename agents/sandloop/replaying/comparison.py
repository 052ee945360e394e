"""What differs between a block's recorded result and its new one."""

import re
import tempfile
from itertools import zip_longest
from pathlib import Path

from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox

from ..agents.feedback import problem_of
from ..events import CodeExecutionEvent
from ..recording import Recording
from .result import Difference

_DATED = re.compile(r"\.(xlsx|docx|pptx|od[pst]|zip|npz|tar|t?gz|pdf|e?ps|svgz?)$", re.IGNORECASE)
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{6,}")
_QUOTED = 80


class Comparison:
    """`box` is the replay's sandbox."""

    def __init__(self, recording: Recording, box: AsyncSandbox) -> None:
        self._recording, self._box = recording, box
        executions = recording.history.all(CodeExecutionEvent)
        self._last_writer = {name: it for it in executions for name in it.digests}

    async def of(
        self, block: int, then: CodeExecutionEvent, now: CodeExecutionEvent
    ) -> list[Difference]:
        before, after = _outcome(then.result), _outcome(now.result)
        if before != after:
            detail = f"it ended with {after}, not {before}. {problem_of(now.result) or ''}"
            return [Difference(kind="status", block=block, detail=detail.strip())]
        if then.result.status not in ("ok", "error"):
            return []  # How far it got before it was stopped is chance.
        output = _first_other_line(then.result.stdout, now.result.stdout)
        differences = [Difference(kind="stdout", block=block, detail=output)] if output else []
        for name in sorted({*then.digests, *now.digests}):
            if fault := await self._file(name, then, now):
                differences.append(Difference(kind="file", block=block, detail=fault))
        return differences

    async def _file(
        self, name: str, then: CodeExecutionEvent, now: CodeExecutionEvent
    ) -> str | None:
        if name not in now.digests:
            return f"{name} was not written."
        if name not in then.digests:
            return f"{name} is new."
        if then.digests[name] == now.digests[name]:
            return None
        if not _DATED.search(name):
            return f"{name} differs."
        if original := self._recording.as_written(then, name):
            return None if await self._is_only_newer(original, name) else f"{name} differs."
        if self._last_writer[name] is not then:
            return None  # A later block replaced it, and that version is compared.
        return f"{name} differs, perhaps only in its timestamp: the original is gone or changed."

    async def _is_only_newer(self, original: Path, name: str) -> bool:
        """Untrusted code made both files, so they are opened in a sandbox."""
        program, settings = Path(__file__).with_name("undated.py"), self._box.settings
        with tempfile.TemporaryDirectory() as folder:
            options = settings.placement()
            options |= {"backend": self._box.backend, "memory": settings.memory, "work_dir": folder}
            async with AsyncSandbox(**options) as box:
                await box.put("then", original)
                await box.put("now", self._box.work_dir / name)
                return (await box.run(program.read_text("utf-8"))).stdout == "True\n"


def _outcome(result: ExecutionResult) -> str:
    return f"exit code {result.exit_code}" if result.status in ("ok", "error") else result.status


def _first_other_line(then: str, now: str) -> str | None:
    lines = (_ADDRESS.sub("0x", text).splitlines(keepends=True) for text in (then, now))
    for number, (before, after) in enumerate(zip_longest(*lines, fillvalue=""), 1):
        if before != after:
            return f"line {number} of its output is {_contrast(after, before)}."
    return None


def _contrast(after: str, before: str) -> str:
    """Two lines, each cut down to the part where they come apart."""
    same = next(n for n, (a, b) in enumerate(zip_longest(after, before)) if a != b)
    start = 0 if same < _QUOTED else same - _QUOTED // 2

    def quoted(line: str) -> str:
        return repr("..." * bool(start) + line[start : start + _QUOTED].rstrip("\n"))

    return ", not ".join(quoted(line) if line else "nothing" for line in (after, before))
