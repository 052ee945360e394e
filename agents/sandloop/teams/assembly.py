"""From a `TeamSpec` to a team."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ..agents import AssistantAgent, UserProxyAgent
from ..agents.context import BufferedChatCompletionContext
from ..agents.handoff import Handoff
from ..agents.member import Member
from ..agents.model_turn import DEFAULT_SYSTEM_MESSAGE
from ..agents.user_input import InputFunc
from ..conditions import TerminationCondition
from ..conditions.combined import OrTerminationCondition
from ..models import ChatMessage, ModelClient
from ..prompting import filled
from .magentic_one import MagenticOneGroupChat
from .options import TeamOptions
from .prompts import template
from .round_robin import RoundRobinGroupChat
from .selector import SelectorGroupChat
from .spec import Assistant, Executor, MemberSpec, Person, Subteam, TeamSpec
from .swarm import Swarm
from .team import Team


@dataclass(frozen=True, slots=True)
class Assembly:
    """A spec, and what a run supplies to it."""

    spec: TeamSpec
    clients: Mapping[str | None, ModelClient]
    """By the name in the spec. None is the run's own."""
    executor: Callable[[Executor], Member]
    input_func: InputFunc
    about_sandbox: str
    coding: tuple[str, Sequence[ChatMessage]]
    """The task loop's system message and examples."""
    also_until: Callable[[], TerminationCondition]
    """Makes a condition that ends the team, and any team in it."""

    def team(self, spec: Subteam) -> Team:
        members = [self._member(member) for member in spec.members]
        until = OrTerminationCondition(*(it.build() for it in spec.until), self.also_until())
        options: TeamOptions = {"name": spec.name, "description": spec.description}
        match spec.kind:
            case "round_robin":
                return RoundRobinGroupChat(members, until, spec.max_turns, **options)
            case "swarm":
                return Swarm(members, until, spec.max_turns, **options)
            case "selector":
                return SelectorGroupChat(
                    members,
                    self.clients[spec.model],
                    termination_condition=until,
                    max_turns=spec.max_turns,
                    selector_prompt=spec.selector_prompt,
                    allow_repeated_speaker=spec.allow_repeated_speaker,
                    **options,
                )
            case "magentic_one":
                return MagenticOneGroupChat(
                    members,
                    self.clients[spec.model],
                    termination_condition=until,
                    max_turns=spec.max_turns,
                    max_stalls=spec.max_stalls,
                    **options,
                )

    def _member(self, spec: MemberSpec) -> Member:
        match spec:
            case Assistant():
                return self._assistant(spec)
            case Executor():
                return self.executor(spec)
            case Person():
                about = spec.description or "The person who gave the task."
                return UserProxyAgent(spec.name, description=about, input_func=self.input_func)
            case Subteam():
                return self.team(spec)

    def _assistant(self, spec: Assistant) -> Member:
        codes = any(
            spec.name in it.sources if it.sources else not spec.system_message
            for it in self.spec.executors
        )
        system, examples = self._instructions(spec, codes)
        about = {part.name: part.description for _, part in self.spec.parts()}
        return AssistantAgent(
            spec.name,
            model_client=self.clients[spec.model],
            description=spec.description or ("Writes Python." if codes else "An assistant."),
            system_message=system,
            examples=examples,
            stop_after_code=codes,
            handoffs=[
                Handoff(it, f"Pass the conversation on to {it}. {about.get(it, '')}".strip())
                for it in spec.handoffs
            ],
            model_context=BufferedChatCompletionContext(spec.buffer_size)
            if spec.buffer_size
            else None,
        )

    def _instructions(self, spec: Assistant, codes: bool) -> tuple[str, Sequence[ChatMessage]]:
        if not codes:
            own = filled(template("member"), name=spec.name, description=spec.description)
            return spec.system_message or own.strip(), ()
        if spec.system_message or spec.handoffs:
            return f"{spec.system_message or DEFAULT_SYSTEM_MESSAGE}\n\n{self.about_sandbox}", ()
        return self.coding
