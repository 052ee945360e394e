"""Narrowing down who could speak next."""

from typing import TYPE_CHECKING

from sandloop_executor.errors import ConfigurationError

from ..agents.chatting.messages import calls_in
from ..agents.chatting.scene import Scene
from ..agents.chatting.visiting import as_chatter
from ..agents.conversable import ConversableAgent
from ..agents.errors import NoEligibleSpeaker
from ..agents.protocols import Agent
from ..agents.replying.idle import has_work, only_executes
from ..agents.replying.stop_word import ends_chat

if TYPE_CHECKING:
    from .group_chat import GroupChat


def eligible(group: "GroupChat", last_speaker: Agent) -> list[Agent]:
    """Those who can run a pending call, as far as the graph allows. A sole one needs no leave."""
    if len(group.agents) < 2:
        raise ConfigurationError("A GroupChat needs two agents or more. With one, chat directly.")
    able = _able_to_run_calls(group)
    if len(able) == 1:
        return able
    graph, founders = group.allowed_speaker_transitions_dict, group._founders
    if last_speaker not in graph and last_speaker not in founders:
        return able
    # The graph knows nothing of a member who joined later. Without one of the user's, all may.
    is_open = group.allowed_or_disallowed_speaker_transitions is None
    successors = graph.get(last_speaker, ())
    if allowed := [it for it in able if it in successors or (is_open and it not in founders)]:
        return allowed
    raise NoEligibleSpeaker(f"Nobody is allowed to speak after {last_speaker.name}.")


def _able_to_run_calls(group: "GroupChat") -> list[Agent]:
    calls = calls_in(group.messages[-1]) if group.func_call_filter and group.messages else []
    if not calls:
        return list(group.agents)
    names = [call.name for call in calls]
    equipped = [it for it in group.agents if isinstance(it, ConversableAgent) and it.function_map]
    if not equipped:
        raise ConfigurationError(
            f"No member can run {', '.join(names)}. Use register_for_execution on one."
        )
    return [*([it for it in equipped if it.can_execute_function(names)] or equipped)]


async def is_idle(member: Agent, manager: Agent) -> bool:
    """Whether its turn could only be an empty message, as an executor's is with no code to run."""
    if not isinstance(agent := as_chatter(member), ConversableAgent):
        return False
    messages = agent.chat_messages[manager]
    if agent is not member and agent._visitor:
        return agent._visitor.is_idle(messages)
    is_unwanted = only_executes(agent) and not has_work(agent, messages)
    return is_unwanted and not await ends_chat(agent, messages, Scene())
