"""A critic is consulted on each draft."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["Draft.", "Too short.", "A longer draft."]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
critic = AssistantAgent("critic", "Criticise.", llm_config=llm_config)
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)
user.register_nested_chats(
    [
        {
            "recipient": critic,
            "message": lambda recipient, messages, sender, config: (
                "Judge: " + messages[-1]["content"]
            ),
            "max_turns": 1,
        }
    ],
    trigger=bot,
)
result = user.initiate_chat(bot, message="Begin.", max_turns=2)
