"""Telling beforehand that an executor would have nothing to say."""

from typing import TYPE_CHECKING

from ..chatting.messages import carries_call
from ..forms import override_of
from ..protocols import Message

if TYPE_CHECKING:
    from ..conversable import ConversableAgent


def only_executes(agent: "ConversableAgent") -> bool:
    has_words = agent.client or agent._default_auto_reply != "" or agent.human_input_mode != "NEVER"
    is_changed = not agent._reply_chain.is_stock or any(agent.hook_lists.values())
    can_execute = bool(agent._code_runner or agent.function_map)
    return can_execute and not (has_words or is_changed or override_of(agent, "generate_reply"))


def has_work(agent: "ConversableAgent", messages: list[Message]) -> bool:
    has_code = agent._code_runner and agent._code_runner.waiting(messages)
    return bool(has_code or (messages and carries_call(messages[-1])))
