"""What is sent, and what the model is shown, are changed."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["One.", "Two."]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent(
    "user", human_input_mode="NEVER", code_execution_config=False, default_auto_reply="Go on."
)
user.register_hook(
    "process_message_before_send", lambda sender, message, recipient, silent: message.upper()
)
bot.register_hook("process_all_messages_before_reply", lambda messages: messages[-1:])
result = user.initiate_chat(bot, message="Begin.", max_turns=2)
