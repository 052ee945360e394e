"""Agents hand the conversation to each other, and to you. Between runs the team is a JSON file.

python swarm.py "I want my money back."
python swarm.py "The order is A-17."
"""

import asyncio
import json
import sys
from pathlib import Path

from sandloop import (
    AssistantAgent,
    Console,
    HandoffMessage,
    HandoffTermination,
    Swarm,
    TextMessageTermination,
)
from sandloop.models import choose_model, open_model

SAVED = Path("swarm.json")


def refund(order: str) -> str:
    """Pay an order back."""
    return f"Order {order} is refunded."


async def main(said):
    async with open_model(choose_model()) as client:
        desk = AssistantAgent(
            "desk", client, system_message="Transfer refunds to billing.", handoffs=["billing"]
        )
        billing = AssistantAgent(
            "billing",
            client,
            system_message="Refund the order. If you lack its number, transfer to the user.",
            tools=[refund],
            handoffs=["user"],
            reflect_on_tool_use=True,
        )
        until = HandoffTermination("user") | TextMessageTermination("billing")
        team, task = Swarm([desk, billing], until, max_turns=4), said
        if SAVED.exists():
            await team.load_state(json.loads(SAVED.read_text()))
            task = HandoffMessage(source="user", target="billing", content=said)
        await Console(team.run_stream(task=task))
        SAVED.write_text(json.dumps(await team.save_state()))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1] if sys.argv[1:] else "I want my money back."))
