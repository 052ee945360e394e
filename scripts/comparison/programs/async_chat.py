"""An async tool in an async chat."""

import asyncio
import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = [[("look_up", {"city": "Malmö"})], "TERMINATE"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)


@user.register_for_execution()
@bot.register_for_llm(description="Look up.")
async def look_up(city: str) -> dict:
    return {"city": city, "degrees": 21}


result = asyncio.run(user.a_initiate_chat(bot, message="Begin."))
