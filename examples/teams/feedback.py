"""A team within a team: a writer and an editor draft a slogan, until you type APPROVE."""

import asyncio

from sandloop import (
    AssistantAgent,
    Console,
    RoundRobinGroupChat,
    TextMentionTermination,
    UserProxyAgent,
)
from sandloop.models import choose_model, open_model


async def main():
    async with open_model(choose_model()) as client:
        writer = AssistantAgent("writer", client, system_message="Write one short slogan.")
        editor = AssistantAgent("editor", client, system_message="Give the slogan, made shorter.")
        drafting = RoundRobinGroupChat([writer, editor], max_turns=2, name="drafting")
        approved = TextMentionTermination("APPROVE", sources=["you"])
        team = RoundRobinGroupChat([drafting, UserProxyAgent("you")], approved)
        await Console(team.run_stream(task="We sell bicycles."))


if __name__ == "__main__":
    asyncio.run(main())
