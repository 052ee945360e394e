"""What every team is given, and checking it."""

from collections.abc import Iterable, Mapping
from typing import TypedDict

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import unknown

from ..agents.member import Member
from ..conditions import TerminationCondition
from ..events import BaseMessage


class TeamOptions(TypedDict, total=False):
    """The keyword arguments that every team takes."""

    name: str | None
    description: str | None
    emit_team_events: bool
    """Whether each choice of a speaker is a `SelectSpeakerEvent` in the result."""
    custom_message_types: Iterable[type[BaseMessage]] | None
    """Only needed to load a message whose class has the name of another."""
    runtime: None


def checked_members(
    participants: Iterable[Member], condition: object, options: Mapping[str, object], manager: str
) -> list[Member]:
    for option in options.keys() - TeamOptions.__annotations__.keys():
        raise ConfigurationError(unknown("option", option, TeamOptions.__annotations__))
    if options.get("runtime") is not None:
        raise ConfigurationError("A team runs on your event loop. Leave `runtime` out.")
    if not isinstance(condition, TerminationCondition | None):
        raise ConfigurationError(
            f"`termination_condition` must be a condition, not {condition!r:.80}. "
            "A function can be wrapped in FunctionalTermination."
        )
    members = list(participants) if isinstance(participants, Iterable) else []
    if not members or not all(isinstance(member, Member) for member in members):
        raise ConfigurationError("`participants` must be a list of one or more agents or teams.")
    taken = {manager}
    for name in (member.name for member in members):
        if name in taken:
            raise ConfigurationError(f"The name {name!r} is taken. Names must be unique in a team.")
        taken.add(name)
    return members
