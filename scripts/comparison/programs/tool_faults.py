"""A tool fails, and another does not exist."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = [[("halve", {"number": 3})], [("double", {"number": 3})], "TERMINATE"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)


@user.register_for_execution()
@bot.register_for_llm(name="halve", description="Halve.")
def broken(number: int) -> int:
    raise ValueError("Odd.")


result = user.initiate_chat(bot, message="Begin.")
