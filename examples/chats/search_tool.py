"""A model calls a search tool. It needs no tool support of its own, and any name will do."""

import os
import re
from typing import Annotated

from sandloop import AssistantAgent, UserProxyAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local"), "temperature": 0, "max_tokens": 100}

NOTICES = [
    "The ferry to Skarvik leaves from pier 4 at 07:40.",
    "The library is closed on Mondays.",
    "Parking at the harbour costs 3 euros an hour.",
]

researcher = AssistantAgent(
    "Town Hall's Researcher",
    "You answer questions about the town. Search first, and answer from what you find.",
    llm_config,
)
clerk = UserProxyAgent(
    "O'Neill the Clerk",
    human_input_mode="NEVER",
    code_execution_config=False,
    max_consecutive_auto_reply=3,
    is_termination_msg=lambda message: not message.get("tool_calls"),
)


@clerk.register_for_execution()
@researcher.register_for_llm(description="Search the town's notices.")
def search(query: Annotated[str, "A few keywords"]) -> str:
    wanted = set(re.findall(r"\w{4,}", query.lower()))
    found = [notice for notice in NOTICES if wanted & set(re.findall(r"\w+", notice.lower()))]
    return "\n".join(found) or "Nothing was found."


result = clerk.initiate_chat(researcher, message="When does the ferry to Skarvik leave?")
print(result.summary)
