"""A run as prose and plain Python that runs from top to bottom."""

import inspect
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ..code_blocks import CodeBlock
from ..events import CodeExecutionEvent
from ..recording import Recording
from ..task.inputs import InputsEvent
from . import helpers

_NEEDS_OWN_PROCESS = re.compile(
    r"\b(?:__file__|__future__|_?exit|quit|SystemExit|argv|argparse|chdir|stdin|unittest|atexit"
    r"|multiprocessing|ProcessPoolExecutor|asyncio)\b"
    r"|(?<!with )(?<![\w.])open\([^\n]*['\"][wax]b?['\"]"  # Left open, it is flushed only at exit.
)
_SHOW_THEN_SAVE = re.compile(r"^(\w+\.show\(\)\n)((?:\s*\n|#.*\n)*\w+\.savefig\(.*\)\n)", re.M)
_ABOUT = """\
Sandloop run {run}. A model wrote this code, and here it runs with no sandbox: read it first.
It works in the current folder. An input that is not there is copied from where the run took it."""


@dataclass(frozen=True, slots=True)
class Prose:
    text: str
    is_heading: bool = False


@dataclass(frozen=True, slots=True)
class Code:
    source: str
    execution: CodeExecutionEvent | None = None
    """None for what is only there to make the rest run."""


def cells_of(recording: Recording) -> list[Prose | Code]:
    recording.check_repeatable()
    cells = list(_story(recording))
    sources = [cell.source for cell in cells if isinstance(cell, Code)]
    definitions = [
        inspect.getsource(helper)
        for helper in (helpers.fetch_input, helpers.run_block, helpers.attempt)
        if any(source.startswith(f"{helper.__name__}(") for source in sources)
    ]
    prelude = [Code("\n\n".join(definitions))] if definitions else []
    return [Prose(_ABOUT.format(run=recording.id)), *prelude, *cells]


def _story(recording: Recording) -> Iterator[Prose | Code]:
    in_kernel = bool(recording.history.created.options.get("kernel"))
    written = Counter(
        name for it in recording.history.all(CodeExecutionEvent) for name in it.result.files
    )
    # One process would go on using the first version of a module that was written again.
    is_apart = any(name.endswith(".py") and times > 1 for name, times in written.items())
    for chapter in recording.chapters:
        yield Prose(chapter.question.text, is_heading=True)
        for event in chapter.history.events:
            if isinstance(event, InputsEvent):
                yield Code(_fetching(event, recording))
            elif isinstance(event, CodeExecutionEvent):
                yield from _block(event, in_kernel, is_apart)
        ended = chapter.ended
        if ended and ended.status == "finished" and ended.answer:
            yield Prose(ended.answer)
        yield Prose(f"{chapter.status.capitalize()}. {ended.reason if ended else ''}".strip())


def _fetching(inputs: InputsEvent, recording: Recording) -> str:
    assert recording.work_dir
    names = sorted({name.partition("/")[0] for name in [*inputs.digests, *inputs.folders]})
    origins = {name: inputs.copied.get(name, recording.work_dir / name) for name in names}
    return "".join(f"fetch_input({name!r}, {str(path)!r})\n" for name, path in origins.items())


def _block(
    execution: CodeExecutionEvent, in_kernel: bool, is_apart: bool
) -> Iterator[Prose | Code]:
    block, result = execution.block, execution.result
    is_cell = in_kernel and block.language == "python" and not block.file_name
    has_failed = result.status != "ok"
    if result.status not in ("ok", "error"):
        yield Prose(f"An attempt that was stopped ({result.status}) is left out.")
    elif has_failed and not (is_cell or result.files):
        yield Prose("An attempt that failed and left nothing behind is left out.")
    elif has_failed:
        yield Prose("This attempt failed. It is kept for what it left behind.")
        source = f"attempt({_literal(block.as_script())})\n" if is_cell else _apart(block, True)
        yield Code(source, execution)
    elif is_cell or not (is_apart or _needs_own_process(block)):
        yield Code(_script(block), execution)
    else:
        yield Code(_apart(block, may_fail=False), execution)


def _needs_own_process(block: CodeBlock) -> bool:
    is_script = block.language == "python" and not block.file_name
    return not is_script or bool(_NEEDS_OWN_PROCESS.search(block.code))


def _script(block: CodeBlock) -> str:
    """Only a sandbox still has a figure to save once it has been shown."""
    return _SHOW_THEN_SAVE.sub(r"\2\1", block.as_script())


def _apart(block: CodeBlock, may_fail: bool) -> str:
    code = block.as_script() if block.file_name else _script(block)
    arguments = [_literal(code), repr(block.language)]
    if block.file_name:
        arguments.append(f"save_as={block.file_name!r}")
    if may_fail:
        arguments.append("may_fail=True")
    return f"run_block({', '.join(arguments)})\n"


def _literal(code: str) -> str:
    """A string literal in which the code keeps its lines."""
    if code.endswith("\n") and code.replace("\n", "").replace("\t", "").isprintable():
        for quotes in ('"""', "'''"):
            if quotes not in code:
                return f"r{quotes}{code}{quotes}"
    return repr(code)
