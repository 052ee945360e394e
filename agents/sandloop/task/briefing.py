"""The first message: what is there, then the task, and the request for code last."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sandloop_executor.guest.tree import why_left_out
from sandloop_executor.sandbox import AsyncSandbox

from ..events import Emit
from .options import Task
from .probes import probe

_PREVIEWED = 10


def prompt(name: str, **fields: str) -> str:
    text = (Path(__file__).with_name("prompts") / f"{name}.txt").read_text("utf-8")
    return text.format(**fields).strip()


@dataclass(frozen=True, slots=True)
class Briefing:
    text: str
    has_data: bool
    """Whether there is any file, or any host, to take data from."""

    @classmethod
    async def prepare(cls, task: Task, box: AsyncSandbox, emit: Emit) -> Self:
        names = list(dict.fromkeys([*task.inputs, *_already_there(task, box)]))
        has_data = bool(names or box.settings.allow or box.backend == "host")
        parts = [await box.describe()]
        if names:
            parts.append(prompt("files", previews=await _previews(names, box, emit)))
        elif not has_data:
            parts.append(prompt("no_data"))
        parts.append(f"Task: {task.text}")
        outputs = " and ".join(task.expect)
        parts.append(prompt("request_files", files=outputs) if outputs else prompt("request"))
        return cls("\n\n".join(parts), has_data)


def _already_there(task: Task, box: AsyncSandbox) -> list[str]:
    if not box.settings.work_dir:
        return []
    paths = sorted(box.work_dir.iterdir())
    names = (path.name for path in paths if not path.is_symlink())
    return [name for name in names if why_left_out(name) is None and name not in task.expect]


async def _previews(names: list[str], box: AsyncSandbox, emit: Emit) -> str:
    # A credentials file may be handed to the code, but its content is not for the model's eyes.
    shown = [name for name in names if why_left_out(name) is None][:_PREVIEWED]
    previews = dict(zip(shown, await probe(box, "preview", shown, emit) or (), strict=False))
    lines = [f"{name} {preview}" for name, preview in previews.items()]
    if rest := [name for name in names if name not in previews]:
        lines.append(", ".join(rest[:30]) + (f" and {len(rest) - 30} more" if rest[30:] else ""))
    return "\n\n".join(lines)
