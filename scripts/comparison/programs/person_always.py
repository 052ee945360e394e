"""A person types every other reply."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["One.", "Two.", "Three."]
TYPED = ["Hello.", "Why?", "", "exit"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent(
    "user", human_input_mode="ALWAYS", code_execution_config=False, default_auto_reply="Go on."
)
result = user.initiate_chat(bot)
