"""The last message is changed before the reply."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["One."]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)
bot.register_hook("process_last_received_message", lambda text: text + " Please.")
result = user.initiate_chat(bot, message="Begin.", max_turns=1)
