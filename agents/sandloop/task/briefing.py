"""What the model is asked: what is there, then the task, and the request for code last."""

from collections.abc import Container, Iterable, Sequence

from sandloop_executor.guest.tree import why_left_out
from sandloop_executor.options import format_size
from sandloop_executor.sandbox import AsyncSandbox

from ..agents.model_turn import DEFAULT_SYSTEM_MESSAGE
from ..events import Emit
from ..models import ChatMessage
from ..prompting import Prompts
from .examples import examples_for
from .probes import probe
from .record import QuestionEvent

_PREVIEWED = 10
_SWELLING = 3
"""Reading a table takes up to this many times its size in memory."""

prompt = Prompts(__file__, "prompts")


async def instructions(
    box: AsyncSandbox, question: QuestionEvent, inputs: Sequence[str] = ()
) -> tuple[str, list[ChatMessage]]:
    """The system message, and the worked examples for a task on input files."""
    system = f"{DEFAULT_SYSTEM_MESSAGE}\n\n{await box.describe()}"
    if not inputs or question.check:
        return system, []
    examples = examples_for(question.text, inputs, question.expect)
    return f"{system}\n\n{prompt('about_examples')}", examples


async def opening(
    question: QuestionEvent, inputs: Iterable[str], box: AsyncSandbox, emit: Emit
) -> str:
    """The first message of a run."""
    names = list(dict.fromkeys([*inputs, *files_there(box, besides=question.expect)]))
    parts = []
    if names:
        parts.append(await _previews(names, question.text, box, emit))
    elif not can_fetch(box):
        parts.append(prompt("no_data"))
    if "yahoo-finance" in box.settings.allow.entries:
        parts.append(prompt("yahoo_finance"))
    return "\n\n".join([*parts, _request(question)])


async def follow_up(
    question: QuestionEvent,
    inputs: Iterable[str],
    is_new_sandbox: bool,
    box: AsyncSandbox,
    emit: Emit,
) -> str:
    parts = []
    if is_new_sandbox and (box.settings.kernel or box.settings.install):
        parts.append(prompt("new_sandbox"))
    if names := list(inputs):
        parts.append(await _previews(names, question.text, box, emit))
    return "\n\n".join([*parts, _request(question)])


def can_fetch(box: AsyncSandbox) -> bool:
    return bool(box.settings.allow) or box.backend == "host"


def wanted(question: QuestionEvent) -> str:
    """What to write again. Asked for a script, a small model copies the failing test into it."""
    return "file, with no tests in it" if _module(question) else "script"


def _module(question: QuestionEvent) -> str | None:
    unnamed = "NAME.py" if question.check and not question.expect else None
    return next((name for name in question.expect if name.endswith(".py")), unnamed)


def _request(question: QuestionEvent) -> str:
    parts = [f"Task: {question.text}"]
    if question.check:
        parts.append(prompt("checks", commands=", ".join(f"`{it}`" for it in question.check)))
    if module := _module(question):
        parts.append(prompt("request_modules", name=module))
    elif unnamed := [name for name in question.expect if name not in question.text]:
        parts.append(prompt("request_files", files=" and ".join(unnamed)))
    elif not question.expect:
        parts.append(prompt("request"))
    return "\n\n".join(parts)


def files_there(box: AsyncSandbox, besides: Container[str]) -> list[str]:
    names = (path.name for path in sorted(box.work_dir.iterdir()) if not path.is_symlink())
    return [name for name in names if why_left_out(name) is None and name not in besides]


async def _previews(names: list[str], task: str, box: AsyncSandbox, emit: Emit) -> str:
    # A credentials file may be handed to the code, but its content is not for the model's eyes.
    shown = [name for name in names if why_left_out(name) is None][:_PREVIEWED]
    said = await probe(box, "preview", shown, emit, task)
    previews = dict(zip(shown, said or (), strict=False))
    lines = [f"{name} {preview}" for name, preview in previews.items()]
    if rest := [name for name in names if name not in previews]:
        lines.append(", ".join(rest[:30]) + (f" and {len(rest) - 30} more" if rest[30:] else ""))
    for name in previews:
        if (size := (box.work_dir / name).stat().st_size) * _SWELLING > box.settings.memory:
            lines.append(prompt("too_large", name=name, size=format_size(size)))
    return "\n\n".join(lines)
