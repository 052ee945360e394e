"""Asking the person at the keyboard, or whoever `get_human_input` reaches."""

from typing import TYPE_CHECKING, Any

from ...events import InputRequestedEvent
from ..chatting.messages import calls_in
from ..chatting.scene import emit
from ..errors import ArgumentError
from ..forms import override_of
from ..protocols import Message
from ..waiting import call_person

if TYPE_CHECKING:
    from ..conversable import ConversableAgent

_INTERRUPTED = "USER INTERRUPTED"


async def get_human_input(agent: "ConversableAgent", /, prompt: str) -> str:
    """Read a line from the terminal. Override this to ask somewhere else."""
    if agent._input_reader:
        return await agent._input_reader(prompt)
    answer: str = await call_person(input, prompt)
    return answer


async def read_answer(agent: "ConversableAgent", prompt: str) -> Any:
    """Through either form of `get_human_input`."""
    read = override_of(agent, "get_human_input") or agent.a_get_human_input
    return await call_person(read, prompt)


async def ask_person(agent: "ConversableAgent", prompt: str) -> str | None:
    """None if the input has ended. That is not an empty line, which would let code run."""
    emit(InputRequestedEvent(source=agent.name, prompt=prompt))
    try:
        answer = await read_answer(agent, prompt)
    except EOFError:
        return None
    if not isinstance(answer, str | None):
        raise ArgumentError(f"get_human_input must return text, not {type(answer).__name__}.")
    agent._human_input.append(answer or "")
    return answer or ""


def as_reply(answer: str, to: Message) -> Message:
    """A model must hear what became of each call that it made."""
    reply: Message = {"role": "user", "content": answer}
    if calls := calls_in(to):
        reply["tool_responses"] = [
            {"role": "tool", "tool_call_id": call.id, "content": _INTERRUPTED}
            if to.get("tool_calls")
            else {"role": "function", "name": call.name, "content": _INTERRUPTED}
            for call in calls
        ]
    return reply
