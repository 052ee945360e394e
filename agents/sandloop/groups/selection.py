"""Choosing who speaks next in a group."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from sandloop_executor.bridge import call_back
from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import unknown

from ..agents.chatting.messages import carries_call, in_words, is_tool_result
from ..agents.chatting.scene import emit
from ..agents.conversable import ConversableAgent
from ..agents.errors import NoEligibleSpeaker
from ..agents.forms import invoke
from ..agents.protocols import Agent, Message
from ..agents.replying.human import ask_person
from ..agents.replying.model import ask_model
from ..conversation import selection
from ..events import NoticeEvent
from .candidates import eligible, is_idle

if TYPE_CHECKING:
    from .group_chat import GroupChat

_METHODS = ("auto", "manual", "random", "round_robin")
_TRIES_AT_A_NUMBER = 2


def checked_method(method: object) -> str:
    if not isinstance(method, str) or method.lower() not in _METHODS:
        raise ConfigurationError(unknown("speaker_selection_method", str(method), _METHODS))
    return method.lower()


def own_selector(group: "GroupChat") -> ConversableAgent | None:
    """Holds the model that picks speakers, if that is not the manager's."""
    if group.select_speaker_auto_llm_config is None:
        return None
    selector = ConversableAgent("selector", llm_config=group.select_speaker_auto_llm_config)
    classes = group.select_speaker_auto_model_client_cls or []
    for client_class in classes if isinstance(classes, list) else [classes]:
        selector.register_model_client(client_class)
    return selector


async def select_speaker(
    group: "GroupChat", /, last_speaker: Agent, selector: ConversableAgent
) -> Agent:
    """Raises NoEligibleSpeaker to end the chat. `selector` is the manager."""
    method: Any = group.speaker_selection_method
    if callable(method):
        method = await call_back(method, last_speaker, group)
        if method is None:
            raise NoEligibleSpeaker("The speaker function ended the chat.")
        if not isinstance(method, str):
            if method not in group.agents:
                raise ConfigurationError(f"The speaker function chose {method!r}, not a member.")
            return cast(Agent, method)
    method, candidates = checked_method(method), eligible(group, last_speaker)
    chosen: Agent | None = None
    if len(candidates) == 1:
        chosen = candidates[0]
    elif method == "random":
        chosen = group.random_select_speaker(candidates)
    elif method == "manual":
        chosen = await invoke(group, "manual_select_speaker", candidates)
    elif method == "auto":
        candidates = await _with_something_to_say(group, candidates, selector)
        chosen = await _by_model(group, candidates, selector)
    return chosen or group.next_agent(last_speaker, candidates)


async def manual_select_speaker(
    group: "GroupChat", /, agents: Sequence[Agent] | None = None
) -> Agent | None:
    """Ask the user for a number. None leaves it to the order of the list."""
    agents = agents or group.agents
    by_number = {str(number): agent for number, agent in enumerate(agents, 1)}
    menu = "".join(f"{number}: {agent.name}\n" for number, agent in by_number.items())
    asker = ConversableAgent("user")
    for _ in range(_TRIES_AT_A_NUMBER):
        answer = await ask_person(
            asker, f"{menu}Who speaks next? Enter alone takes them in order: "
        )
        if (answer := (answer or "").strip()) in ("", "q") or answer in by_number:
            return by_number.get(answer)
    return None


async def _with_something_to_say(
    group: "GroupChat", candidates: list[Agent], manager: Agent
) -> list[Agent]:
    """All of them if none has, since a graph may lead on through an executor."""
    busy = [agent for agent in candidates if not await is_idle(agent, manager)]
    # A member that runs its own tool has yet to say what came of it.
    speeches = [it for it in group.messages[-2:] if not (carries_call(it) or is_tool_result(it))]
    if len(busy) == 1 and [it.get("name") for it in speeches] == [busy[0].name] * 2:
        raise NoEligibleSpeaker(f"Nobody but {busy[0].name} had anything to say.")
    return busy or candidates


async def _by_model(
    group: "GroupChat", candidates: list[Agent], manager: ConversableAgent
) -> Agent | None:
    if len(candidates) == 1:
        return candidates[0]
    selector = group._own_selector or manager
    if selector.client is None:
        raise ConfigurationError(
            f"{manager.name} needs an llm_config to pick speakers. Give it one, or give the group "
            'another speaker_selection_method, such as "round_robin".'
        )
    prompt = await _prompt(group, candidates)

    async def ask(retries: Sequence[Any]) -> str:
        answer = (await ask_model(selector, [*prompt, *retries])).content
        if group.select_speaker_auto_verbose:
            emit(NoticeEvent(source=manager.name, content=f"The selector answered: {answer}"))
        return answer

    def correction(named: list[str]) -> str:
        several, none = (
            group.select_speaker_auto_multiple_template,
            group.select_speaker_auto_none_template,
        )
        return group._filled(several if named else none, candidates)

    name = await selection.select_speaker(
        ask,
        [agent.name for agent in candidates],
        group.agent_names,
        attempts=1 + group.max_retries_for_selecting_speaker,
        correction=correction,
    )
    return group.agent_by_name(name) if name else None


async def _prompt(group: "GroupChat", candidates: list[Agent]) -> list[Message]:
    """The selector took no part, so to it every message is a user's, and a call is just words."""
    messages = group.messages
    if transform := group.select_speaker_transform_messages:
        messages = await call_back(transform, [dict(message) for message in messages])
    prompt = [{"role": "system", "content": group.select_speaker_msg(candidates)}]
    prompt += [
        {"role": "user", "name": message.get("name", "user"), "content": in_words(message)}
        for message in messages
    ]
    if request := group.select_speaker_prompt(candidates):
        prompt.append({"role": group.role_for_select_speaker_messages, "content": request})
    return prompt
