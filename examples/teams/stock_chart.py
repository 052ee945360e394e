"""A coder, an executor and a reviewer take turns until the chart is there and is approved.

The model comes from OPENAI_MODEL or OAI_CONFIG_LIST. The chart is saved in ./chart.
"""

import asyncio

from sandloop import (
    AssistantAgent,
    AsyncSandbox,
    ChecksPassTermination,
    CodeExecutorAgent,
    Console,
    RoundRobinGroupChat,
    TextMentionTermination,
)
from sandloop.models import choose_model, open_model

TASK = "Plot this year's change in META's and TSLA's prices, with yfinance. Save it as chart.png."
REVIEWING = "If the code ran and did the task, reply APPROVE. If not, say what must change."


async def main():
    async with (
        open_model(choose_model()) as client,
        AsyncSandbox(work_dir="chart", allow=["yahoo-finance"]) as box,
    ):
        team = RoundRobinGroupChat(
            [
                AssistantAgent("coder", client, stop_after_code=True),
                CodeExecutorAgent("sandbox", box, sources=["coder"]),
                AssistantAgent("reviewer", client, system_message=REVIEWING),
            ],
            ChecksPassTermination(box, expect=["chart.png"]) & TextMentionTermination("APPROVE"),
            max_turns=12,
        )
        await Console(team.run_stream(task=TASK), output_stats=True)


if __name__ == "__main__":
    asyncio.run(main())
