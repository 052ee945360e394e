"""Positions and triggers."""

import json
import os

from autogen import Agent, AssistantAgent, UserProxyAgent

REPLIES = ["One.", "TERMINATE"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent(
    "user", human_input_mode="NEVER", code_execution_config=False, default_auto_reply="Go on."
)
seen = []


def note(recipient, messages, sender, config):
    seen.append([config, messages[-1]["content"]])
    return False, None


user.register_reply([Agent, None], note, config="first")
user.register_reply("bot", note, position=3, config="after the check")
user.register_reply(UserProxyAgent, note, config="never")
result = user.initiate_chat(bot, message="Begin.")
