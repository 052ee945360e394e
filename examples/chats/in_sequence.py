"""Three chats in a row. Each opens with the summaries of those before it."""

import os

from sandloop import AssistantAgent, UserProxyAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local"), "max_tokens": 200}

namer = AssistantAgent("namer", "You name products. Give one name.", llm_config)
sloganeer = AssistantAgent("sloganeer", "You write slogans. Give one.", llm_config)
writer = AssistantAgent("writer", "You write adverts of two sentences.", llm_config)
client = UserProxyAgent("client", human_input_mode="NEVER", code_execution_config=False)

results = client.initiate_chats(
    [
        {"recipient": namer, "message": "Name a folding bicycle.", "max_turns": 1},
        {"recipient": sloganeer, "message": "Write its slogan.", "max_turns": 1},
        {"recipient": writer, "message": "Write its advert.", "max_turns": 1},
    ]
)
print(results[-1].summary)
