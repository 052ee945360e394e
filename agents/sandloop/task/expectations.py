"""Checking the files that a task is expected to write."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox

from ..events import Emit
from .probes import probe

_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".svg", ".pdf")
_MOST_PICTURES_CHECKED = 50


class Expectations:
    """`results` are those of the blocks that have run for this question, in order."""

    def __init__(
        self, names: Sequence[str], box: AsyncSandbox, results: Iterable[ExecutionResult]
    ) -> None:
        self._names = names
        self._box = box
        self._written_cleanly = {name: it.status == "ok" for it in results for name in it.files}

    def files(self) -> dict[str, Path]:
        """Those that were expected by name, and have been written."""
        paths = {it: self._box.work_dir / it for it in self._names if it in self._written_cleanly}
        return {name: path for name, path in paths.items() if path.is_file()}

    async def unmet(self, emit: Emit) -> str | None:
        """What is wrong with the expected files, if anything."""
        files = [name for name in self._written_cleanly if (self._box.work_dir / name).is_file()]
        faults, pictures = [], []
        for name in self._names:
            matches = [name] if name in files else [it for it in files if fnmatchcase(it, name)]
            if not matches:
                faults.append(f"{name} was not written.")
            for file in matches:
                if not self._written_cleanly[file]:
                    faults.append(f"{file} was written by code that then failed.")
                elif not (self._box.work_dir / file).stat().st_size:
                    faults.append(f"{file} is empty.")
                elif file.lower().endswith(_PICTURES):
                    pictures.append(file)
        return " ".join((faults or await self._picture_faults(pictures, emit))[:5]) or None

    async def _picture_faults(self, pictures: list[str], emit: Emit) -> list[str]:
        if not (pictures := pictures[:_MOST_PICTURES_CHECKED]):
            return []
        verdicts = await probe(self._box, "picture", pictures, emit)
        faults = verdicts or ["could not be opened as an image"] * len(pictures)
        return [f"{name} {fault}." for name, fault in zip(pictures, faults, strict=True) if fault]
