"""The assistant's own system message."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["TERMINATE"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", llm_config=llm_config)
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)
result = user.initiate_chat(bot, message="Begin.")
