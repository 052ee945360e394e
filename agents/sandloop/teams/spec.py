"""`TeamSpec`: the shape of a team file.

It has no place for a key, a server, a path, code or a sandbox option. Those are the run's.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator
from pydantic_core import PydanticCustomError

from ..agents.handoff import Handoff
from ..models.choice import is_local
from .spec_parts import Condition, Count, Name, Names, Part, Place, Text, leaves

_MOST_MEMBERS = 50
_RESERVED = ("sandloop", "checks")
_ONLY_FOR = {
    "selector_prompt": ("selector",),
    "allow_repeated_speaker": ("selector",),
    "max_stalls": ("magentic_one",),
    "model": ("selector", "magentic_one"),
}

ModelName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,199}$")]
Fault = tuple[Place, str]


class Assistant(Part, frozen=True):
    """A model."""

    kind: Literal["assistant"]
    name: Name
    description: Text = ""
    """What it is for. A selector, an orchestrator and those who hand off to it read this."""
    system_message: Text = ""
    """Its instructions. By default it writes Python, if an executor listens to it."""
    model: ModelName | None = None
    """Another model on the run's server. By default, the run's own."""
    handoffs: Annotated[list[Name], Field(max_length=_MOST_MEMBERS)] = []  # noqa: RUF012
    """Whom it may pass the conversation to: members of a swarm, or `user`."""
    buffer_size: Count | None = None
    """Show it only this many of the latest messages."""


class Executor(Part, frozen=True):
    """Runs the others' code in the run's sandbox."""

    kind: Literal["executor"]
    name: Name
    description: Text = ""
    """What it is for."""
    sources: Names | None = None
    """Whose code it runs. By default, anyone's."""


class Person(Part, frozen=True):
    """You: the run waits for your reply."""

    kind: Literal["user"]
    name: Name
    description: Text = ""
    """When you should be asked."""


class Subteam(Part, frozen=True):
    """A team. As a member of another, its whole run is one turn."""

    kind: Literal["round_robin", "selector", "swarm", "magentic_one"]
    """Who speaks next: the next in order, a model's choice, a handoff's target, or by a plan."""
    name: Name = "team"
    description: Text = ""
    """What the team is for."""
    members: Annotated[list["MemberSpec"], Field(min_length=1, max_length=_MOST_MEMBERS)]
    until: Annotated[list[Condition], Field(max_length=20)] = []  # noqa: RUF012
    """Any one of these ends the run."""
    max_turns: Annotated[Count, Field(le=10_000)] = 20
    """The most turns in a run."""
    model: ModelName | None = None
    """The selector's or the orchestrator's model. By default, the run's own."""
    selector_prompt: Text = ""
    """Replaces the selector's question. It may hold {roles}, {participants} and {history}."""
    allow_repeated_speaker: bool = False
    """Whether the selector may choose the member who has just spoken."""
    max_stalls: Count = 3
    """How many steps without progress make the orchestrator plan anew."""

    @field_validator("members", mode="before")
    @classmethod
    def _assistants_by_default(cls, members: Any) -> Any:
        if not isinstance(members, list):
            return members
        return [{"kind": "assistant", **it} if isinstance(it, Mapping) else it for it in members]

    def parts(self, place: Place = ()) -> Iterator[tuple[Place, "MemberSpec"]]:
        """This team and all that it holds, at any depth, each with its place."""
        yield place, self
        for number, member in enumerate(self.members):
            here = (*place, "members", number)
            yield from member.parts(here) if isinstance(member, Subteam) else [(here, member)]


MemberSpec = Annotated[Assistant | Executor | Person | Subteam, Field(discriminator="kind")]


class TeamSpec(Subteam, frozen=True):
    """A team: its members, the rule for who speaks next, and when it stops."""

    version: Annotated[int, Field(ge=1, le=1)] = 1
    """Of this format."""

    @property
    def has_person(self) -> bool:
        return any(isinstance(part, Person) for _, part in self.parts())

    @property
    def executors(self) -> list[Executor]:
        return [part for _, part in self.parts() if isinstance(part, Executor)]

    def models(self) -> set[str]:
        """Those that it names."""
        return {name for _, part in self.parts() if (name := getattr(part, "model", None))}

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        for place, fault in self._faults():
            raise PydanticCustomError("team", "{fault}", {"fault": fault, "place": place})
        return self

    def _faults(self) -> Iterator[Fault]:
        parts = list(self.parts())
        if len(parts) > _MOST_MEMBERS + 1:
            yield ("members",), f"A team may have {_MOST_MEMBERS} members in all"
        names: list[str] = []
        for place, part in parts[1:]:
            is_user = part.name == "user" and not isinstance(part, Person)
            if part.name in (*names, *_RESERVED) or is_user:
                yield (*place, "name"), f"The name {part.name!r} is taken. Give another"
            names.append(part.name)
        for place, part in parts:
            model = getattr(part, "model", None)
            if model and (is_local(model) or "://" in model):
                yield (*place, "model"), "Give the plain name of a model on the run's own server"
            yield from _strangers(place, part, [*names, "user"])
            if isinstance(part, Subteam):
                yield from _faults_of_team(place, part)
                for where, condition in leaves(part.until, (*place, "until")):
                    yield from _strangers(where, condition, [*names, "user"])
                    if condition.kind == "checks_pass" and not self.executors:
                        yield where, "No code is run here. Add a member of the kind `executor`"


def _strangers(place: Place, part: Part, known: list[str]) -> Iterator[Fault]:
    for field in ("sources", "source", "target"):
        value = getattr(part, field, None) or []
        for name in [value] if isinstance(value, str) else value:
            if name not in known:
                yield (*place, field), f"There is no {name!r}. Choose from: {', '.join(known)}"


def _faults_of_team(place: Place, team: Subteam) -> Iterator[Fault]:
    for field, kinds in _ONLY_FOR.items():
        if team.kind not in kinds and getattr(team, field) != Subteam.model_fields[field].default:
            yield (*place, field), f"Only a team of the kind {' or '.join(kinds)} takes this"
    if team.kind == "selector" and len(team.members) < 2:
        yield (*place, "members"), "A selector needs at least two members"
    if team.kind == "swarm" and not getattr(team.members[0], "handoffs", None):
        yield (*place, "members", 0), "A swarm's first member must be an assistant with `handoffs`"
    peers = [member.name for member in team.members if team.kind == "swarm"]
    for number, member in enumerate(team.members):
        targets, here = getattr(member, "handoffs", []), (*place, "members", number, "handoffs")
        if stranger := next((it for it in targets if it not in [*peers, "user"]), None):
            yield here, f"{stranger!r} is neither `user` nor a member of the same swarm"
        if len({Handoff(target).name for target in targets}) < len(targets):
            yield here, "Two of these are the same but for case"
