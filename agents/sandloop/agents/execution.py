"""Running one block of a reply, as events."""

import asyncio
import base64
import hashlib
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sandloop_executor.sandbox import AsyncSandbox
from sandloop_executor.workdir import checked_name

from ..code_blocks import CodeBlock
from ..events import CodeExecutionEvent, CodeOutputEvent, CodeStartedEvent, Emit

_RUNNERS = {"python": "python3", "sh": "bash", "javascript": "node"}
_STREAMED_OUTPUT = 64 * 1024
"""Events do not wait for their reader, so a flood must not become events. The result has more."""
_PICTURES = (".png", ".jpg", ".jpeg")
_MOST_PICTURES, _LARGEST_PICTURE = 12, 2 * 1024 * 1024


async def execute(
    box: AsyncSandbox, block: CodeBlock, position: int | None, source: str, emit: Emit
) -> CodeExecutionEvent:
    room = _STREAMED_OUTPUT

    async def on_output(text: str) -> None:
        nonlocal room
        if room > 0:
            emit(CodeOutputEvent(source=source, content=text[:room]))
            room -= len(text)

    emit(CodeStartedEvent(source=source, block=block))
    runnable = as_run(block, box.settings.kernel)
    result = await box.run(runnable.code, runnable.language, on_output=on_output)
    digests, pictures = (
        await asyncio.to_thread(_snapshot, box.work_dir, result.files) if result.files else ({}, {})
    )
    facts = {"result": result, "digests": digests, "pictures": pictures}
    execution = CodeExecutionEvent.model_validate(
        {"source": source, "block": block, "position": position, **facts}
    )
    emit(execution)
    return execution


def as_run(block: CodeBlock, in_kernel: bool) -> CodeBlock:
    """What the sandbox is given for a block."""
    if not block.file_name:
        return block if in_kernel else CodeBlock(block.as_script(), block.language)
    # Saved from inside, so that a model's choice of name is held to the work directory's rules.
    file, code = shlex.quote(f"./{checked_name(block.file_name)}"), shlex.quote(block.as_script())
    save = f'mkdir -p "$(dirname {file})" && printf %s {code} > {file}'
    return CodeBlock(f"{save} && exec {_RUNNERS[block.language]} {file}", "sh")


def _snapshot(folder: Path, names: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    digests: dict[str, str] = {}
    pictures: dict[str, str] = {}
    for name in names:
        with suppress(OSError), (folder / name).open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
            is_picture = name.lower().endswith(_PICTURES) and 0 < file.tell() <= _LARGEST_PICTURE
            if is_picture and len(pictures) < _MOST_PICTURES:
                file.seek(0)
                pictures[name] = base64.b64encode(file.read()).decode()
    return digests, pictures
