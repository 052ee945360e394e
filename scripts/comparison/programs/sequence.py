"""Summaries are carried over."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["One.", "Two.", "Three."]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
poet = AssistantAgent("poet", "Rhyme.", llm_config=llm_config)
judge = AssistantAgent("judge", "Judge.", llm_config=llm_config)
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)
seen = user.initiate_chats(
    [
        {"recipient": bot, "message": "A.", "max_turns": 1, "carryover": "Given."},
        {"recipient": poet, "message": "B.", "max_turns": 1},
        {
            "recipient": judge,
            "message": "C.",
            "max_turns": 1,
            "finished_chat_indexes_to_exclude_from_carryover": [0],
        },
    ]
)
