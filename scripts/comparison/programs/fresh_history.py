"""A second chat clears the history."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["One.", "Two."]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)
result = user.initiate_chat(bot, message="Begin.", max_turns=1)
again = user.initiate_chat(bot, message="More.", max_turns=1)
