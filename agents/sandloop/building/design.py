"""Asking a model who should be on a team."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from ..agents.asking import ask_for
from ..models import ModelClient, ModelError
from ..prompting import Prompts
from .saved import AgentConfig

prompt = Prompts(__file__, "prompts")

TERMINAL = "Computer_terminal"


class Role(BaseModel):
    name: str
    description: str
    system_message: str


class Roles(BaseModel):
    agents: list[Role]
    needs_code: bool


class Choice(BaseModel):
    names: list[str]
    needs_code: bool


class Design(NamedTuple):
    agents: list[AgentConfig]
    needs_code: bool


async def invented(client: ModelClient, task: str, most: int) -> Design:
    """One call gives the whole team, so its members' roles fit together."""
    answer = await ask_for(Roles, client, prompt("invent", most=str(most)), task)
    agents = [
        AgentConfig(
            name=_name(it.name), description=it.description, system_message=it.system_message
        )
        for it in answer.agents
    ]
    return Design(_distinct(agents, most), answer.needs_code)


async def chosen(
    client: ModelClient, task: str, most: int, library: Sequence[AgentConfig]
) -> Design:
    roles = "\n".join(f"{it.name}: {' '.join(it.description.split())}" for it in library)
    answer = await ask_for(Choice, client, prompt("choose", most=str(most), roles=roles), task)
    by_name = {_name(it.name).lower(): it for it in library}
    agents = [it for name in answer.names if (it := by_name.get(_name(name).lower()))]
    return Design(_distinct(agents, most), answer.needs_code)


def _name(given: str) -> str:
    return re.sub(r"[^\w-]+", "_", given).strip("_")[:64]


def _distinct(agents: list[AgentConfig], most: int) -> list[AgentConfig]:
    by_name: dict[str, AgentConfig] = {}
    for agent in agents:
        if agent.name.lower() not in ("", TERMINAL.lower()):
            by_name.setdefault(agent.name.lower(), agent)
    if not by_name:
        raise ModelError("The builder's model named no agent. Say more about the task.")
    return list(by_name.values())[:most]
