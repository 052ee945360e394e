"""Putting a block to a person, or to a function, before it runs."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from sandloop_executor.bridge import call_back

from ..code_blocks import CodeBlock
from ..events import BaseChatMessage, Emit
from .user_input import InputFunc, ask, is_no, is_yes

DECLINED = "The user declined to run the code."


@dataclass(frozen=True, slots=True)
class ApprovalRequest:
    code: str
    context: Sequence[BaseChatMessage]
    """What the executor has heard since its last turn."""


@dataclass(frozen=True, slots=True)
class ApprovalResponse:
    approved: bool
    reason: str = ""


ApprovalFunc = Callable[[ApprovalRequest], ApprovalResponse | Awaitable[ApprovalResponse]]


async def objection_of_person(
    input_func: InputFunc, block: CodeBlock, source: str, emit: Emit
) -> str | None:
    question = f"{block.code.rstrip()}\nRun this? [y]es, [n]o, or say what to change: "
    answer = await ask(input_func, question, source, emit, block)
    if is_yes(answer):
        return None
    return DECLINED if is_no(answer) else f"The user did not let that run, and says: {answer}"


async def objection_of_function(
    approval_func: ApprovalFunc, block: CodeBlock, heard: Sequence[BaseChatMessage]
) -> str | None:
    response = await call_back(approval_func, ApprovalRequest(block.code, heard))
    if response.approved is True:
        return None
    return f"The code was not approved, and did not run. {response.reason}".strip()
