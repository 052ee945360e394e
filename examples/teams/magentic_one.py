"""An orchestrator plans, directs a coder and an executor, and gives the final answer."""

import asyncio

from sandloop import AssistantAgent, AsyncSandbox, CodeExecutorAgent, Console, MagenticOneGroupChat
from sandloop.models import choose_model, open_model

TASK = "What is the sum of the squares of the numbers from 1 to 100?"


async def main():
    async with open_model(choose_model()) as client, AsyncSandbox() as box:
        coder = AssistantAgent("coder", client, description="Writes Python.", stop_after_code=True)
        team = MagenticOneGroupChat([coder, CodeExecutorAgent("sandbox", box)], client, max_turns=6)
        await Console(team.run_stream(task=TASK), output_stats=True)


if __name__ == "__main__":
    asyncio.run(main())
