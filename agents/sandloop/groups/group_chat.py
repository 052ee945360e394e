"""`GroupChat`: the members, what they have said, and the rules of the floor."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count

from ..agents.chatting.visiting import as_chatter
from ..agents.errors import AgentNameConflict, ArgumentError, UndefinedNextAgent, refuse_unknown
from ..agents.forms import blocking
from ..agents.protocols import Agent, Message
from . import selection
from .graph import Graph, allowed_transitions
from .prompts import prompt


@dataclass(eq=False)
class GroupChat:
    """docs/chats.md describes each option. A subclass may override `select_speaker`."""

    agents: list[Agent]
    messages: list[Message] = field(default_factory=list)
    max_round: int = 10
    admin_name: str = "Admin"
    func_call_filter: bool = True
    speaker_selection_method: str | Callable[..., Any] = "auto"
    max_retries_for_selecting_speaker: int = 2
    allow_repeat_speaker: bool | list[Agent] | None = None
    allowed_or_disallowed_speaker_transitions: Graph | None = None
    speaker_transitions_type: str | None = None
    enable_clear_history: bool = False
    send_introductions: bool = False
    select_speaker_message_template: str = prompt("roles")
    select_speaker_prompt_template: str | None = prompt("request")
    select_speaker_auto_multiple_template: str = prompt("several")
    select_speaker_auto_none_template: str = prompt("nobody")
    select_speaker_transform_messages: Callable[[list[Message]], Any] | None = None
    select_speaker_auto_verbose: bool | None = False
    select_speaker_auto_model_client_cls: type | list[type] | None = None
    select_speaker_auto_llm_config: dict[str, Any] | None = field(default=None, repr=False)
    role_for_select_speaker_messages: str = "system"

    DEFAULT_INTRO_MSG: ClassVar[str] = prompt("introductions")

    def __new__(cls, *_: object, **options: object) -> Self:
        if cls.__init__ is GroupChat.__init__:  # A subclass may take more.
            refuse_unknown("GroupChat argument", options, [it.name for it in fields(cls)])
        return super().__new__(cls)

    def __post_init__(self) -> None:
        if not isinstance(self.agents, list | tuple) or not isinstance(self.messages, list):
            raise ArgumentError("`agents` and `messages` must be lists.")
        for name, uses in Counter(as_chatter(agent).name for agent in self.agents).items():
            if uses > 1:
                raise AgentNameConflict(f"{uses} members are named {name!r}. Rename all but one.")
        count("max_round", self.max_round, least=1)
        count("max_retries_for_selecting_speaker", self.max_retries_for_selecting_speaker, least=0)
        for name in ("select_speaker_message_template", "role_for_select_speaker_messages"):
            if not getattr(self, name):
                raise ConfigurationError(f"`{name}` cannot be empty.")
        if not callable(self.speaker_selection_method):
            selection.checked_method(self.speaker_selection_method)
        self.allowed_speaker_transitions_dict = allowed_transitions(
            self.agents,
            self.allowed_or_disallowed_speaker_transitions,
            self.speaker_transitions_type,
            self.allow_repeat_speaker,
        )
        self._founders = set(self.agents)
        self._own_selector = selection.own_selector(self)

    a_select_speaker = selection.select_speaker
    select_speaker = blocking(a_select_speaker)
    a_manual_select_speaker = selection.manual_select_speaker
    manual_select_speaker = blocking(a_manual_select_speaker)

    @property
    def agent_names(self) -> list[str]:
        return [agent.name for agent in self.agents]

    def reset(self) -> None:
        self.messages.clear()

    def append(self, message: Message, speaker: Agent) -> None:
        if message.get("role") != "function":  # That one is named after its function.
            message["name"] = speaker.name
        self.messages.append(message)

    def agent_by_name(
        self, name: str, recursive: bool = False, raise_on_name_conflict: bool = False
    ) -> Agent | None:
        """With `recursive`, the groups of members who are managers are searched too."""
        found = [
            it for it in (self.nested_agents() if recursive else self.agents) if it.name == name
        ]
        if len(found) > 1 and raise_on_name_conflict:
            raise AgentNameConflict(f"{len(found)} agents are named {name!r}.")
        return found[0] if found else None

    def nested_agents(self) -> list[Agent]:
        groups = filter(None, (getattr(agent, "groupchat", None) for agent in self.agents))
        return [*self.agents, *(agent for group in groups for agent in group.nested_agents())]

    def next_agent(self, agent: Agent, agents: Sequence[Agent] | None = None) -> Agent:
        """The first of `agents` that comes after `agent` in the list of members."""
        candidates = self.agents if agents is None else agents
        if not candidates or not set(candidates) <= set(self.agents):
            raise UndefinedNextAgent("The candidates for next speaker must be members.")
        names = self.agent_names
        start = names.index(agent.name) + 1 if agent.name in names else 0
        return next(it for it in (*self.agents[start:], *self.agents) if it in candidates)

    def random_select_speaker(self, agents: Sequence[Agent] | None = None) -> Agent:
        return random.choice(agents or self.agents)

    def select_speaker_msg(self, agents: Sequence[Agent] | None = None) -> str:
        return self._filled(self.select_speaker_message_template, agents)

    def select_speaker_prompt(self, agents: Sequence[Agent] | None = None) -> str | None:
        return self._filled(self.select_speaker_prompt_template or "", agents) or None

    def introductions_msg(self, agents: Sequence[Agent] | None = None) -> str:
        return f"{self.DEFAULT_INTRO_MSG}\n\n{self._participant_roles(agents)}"

    def _participant_roles(self, agents: Sequence[Agent] | None = None) -> str:
        return "\n".join(f"{it.name}: {it.description}".strip() for it in agents or self.agents)

    def _filled(self, template: str, agents: Sequence[Agent] | None) -> str:
        names = [agent.name for agent in agents or self.agents]
        try:
            return template.format(roles=self._participant_roles(agents), agentlist=names)
        except (KeyError, IndexError, ValueError) as error:
            raise ConfigurationError(
                f"A speaker template has only {{roles}} and {{agentlist}} ({error}). "
                "Write any other brace twice."
            ) from None
