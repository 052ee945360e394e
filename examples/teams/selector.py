"""A model chooses who speaks next: a clerk who has a tool, or a writer."""

import asyncio

from sandloop import (
    AssistantAgent,
    Console,
    MaxMessageTermination,
    SelectorGroupChat,
    SourceMatchTermination,
)
from sandloop.models import choose_model, open_model

STOCK = {"bolts": 140, "nuts": 35}


def in_stock(item: str) -> int:
    """How many of an item the warehouse has."""
    return STOCK.get(item, 0)


async def main():
    async with open_model(choose_model()) as client:
        clerk = AssistantAgent(
            "clerk", client, description="Looks up what is in stock.", tools=[in_stock]
        )
        writer = AssistantAgent(
            "writer",
            client,
            description="Answers the customer, once the stock is known.",
            system_message="Answer the customer in one sentence, from what the clerk found.",
        )
        until = SourceMatchTermination(["writer"]) | MaxMessageTermination(6)
        team = SelectorGroupChat([clerk, writer], client, termination_condition=until)
        await Console(team.run_stream(task="Can you send me 50 nuts?"), output_stats=True)


if __name__ == "__main__":
    asyncio.run(main())
