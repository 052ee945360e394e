"""Who may speak after whom."""

from collections.abc import Mapping, Sequence

from sandloop_executor.errors import ConfigurationError

from ..agents.errors import ArgumentError
from ..agents.protocols import Agent

Graph = Mapping[Agent, Sequence[Agent]]


def allowed_transitions(
    agents: Sequence[Agent],
    graph: Graph | None,
    kind: str | None,
    allow_repeat: bool | Sequence[Agent] | None,
) -> dict[Agent, list[Agent]]:
    if graph is None:
        if not isinstance(allow_repeat, bool | list | tuple | None):
            raise ArgumentError("`allow_repeat_speaker` must be True, False or a list of agents.")
        repeaters = agents if allow_repeat is None or allow_repeat is True else allow_repeat or ()
        _check_members("allow_repeat_speaker", repeaters, agents)
        return {a: [b for b in agents if b is not a or a in repeaters] for a in agents}
    if allow_repeat is not None:
        raise ConfigurationError(
            "`allow_repeat_speaker` cannot be combined with a graph. List an agent among its own "
            "successors to let it speak twice."
        )
    if str(kind).lower() not in ("allowed", "disallowed"):
        raise ConfigurationError(
            f'A graph needs `speaker_transitions_type` "allowed" or "disallowed", not {kind!r}.'
        )
    name = "allowed_or_disallowed_speaker_transitions"
    if not isinstance(graph, Mapping) or not all(isinstance(it, list) for it in graph.values()):
        raise ArgumentError(f"`{name}` must be a dict from each agent to a list of agents.")
    _check_members(name, [it for key in graph for it in (key, *graph[key])], agents)
    if str(kind).lower() == "allowed":
        return {agent: list(successors) for agent, successors in graph.items()}
    return {a: [b for b in agents if b not in graph.get(a, ())] for a in agents}


def _check_members(option: str, named: Sequence[Agent], agents: Sequence[Agent]) -> None:
    for agent in named:
        if agent not in agents:
            raise ConfigurationError(f"`{option}` has {agent!r}, which is not one of `agents`.")
