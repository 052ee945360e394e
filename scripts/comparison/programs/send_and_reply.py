"""Messages outside a chat."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["Yes.", "Heard."]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)
user.send("Noted?", bot)
user.send("Answer.", bot, request_reply=True)
seen = [bot.last_message(), bot.generate_reply([{"role": "user", "content": "Aside."}])]
