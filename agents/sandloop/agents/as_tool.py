"""An agent or a team as another agent's tool."""

import asyncio
from functools import lru_cache
from typing import Annotated

from ..events import BaseChatMessage
from ..models.history import safe_name
from ..tools import FunctionTool
from .member import Member


class TeamTool(FunctionTool):
    """Runs a task, and gives all that was said or only the last of it. Calls take turns."""

    def __init__(
        self, team: Member, name: str, description: str, return_value_as_last_message: bool = False
    ) -> None:
        lock_for = lru_cache(1)(lambda loop: asyncio.Lock())  # A lock serves only one loop.

        async def run(task: Annotated[str, "What to do, with all that is needed for it"]) -> str:
            async with lock_for(asyncio.get_running_loop()):
                result = await team.run(task=task, output_task_messages=False)
            said = [it for it in result.messages if isinstance(it, BaseChatMessage)]
            if said and return_value_as_last_message:
                return said[-1].to_model_text()
            return "\n\n".join(f"{it.source}: {it.to_model_text()}" for it in said)

        super().__init__(run, description, name)


class AgentTool(TeamTool):
    """The same, under the agent's own name and description."""

    def __init__(self, agent: Member, return_value_as_last_message: bool = False) -> None:
        name = safe_name(agent.name)
        super().__init__(agent, name, agent.description, return_value_as_last_message)
