"""Asking the user."""

from collections.abc import Awaitable, Callable

from ..code_blocks import CodeBlock
from ..events import Emit, InputRequestedEvent
from .waiting import call_person

InputFunc = Callable[[str], str | Awaitable[str]]


async def ask(
    input_func: InputFunc, prompt: str, source: str, emit: Emit, block: CodeBlock | None = None
) -> str:
    """Their answer. With nobody there, it is empty. `block` is what they are to approve."""
    emit(InputRequestedEvent(source=source, prompt=prompt, block=block))
    try:
        answer: str = await call_person(input_func, prompt)
    except EOFError:
        return ""
    return answer.strip()


def is_yes(answer: str) -> bool:
    return answer.lower() in ("y", "yes")


def is_no(answer: str) -> bool:
    return answer.lower() in ("", "n", "no")
