"""A model thanks a silent proxy."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["Glad to help!"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent(
    "user", human_input_mode="NEVER", code_execution_config=False, max_consecutive_auto_reply=4
)
result = user.initiate_chat(bot, message="Begin.")
