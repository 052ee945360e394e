"""The second chat is served from the cache."""

import json
import os

from autogen import AssistantAgent, Cache, UserProxyAgent, gather_usage_summary

REPLIES = ["One.", "Two."]

llm_config = {
    "config_list": json.loads(os.environ["OAI_CONFIG_LIST"]),
    "temperature": 0,
}
bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)
with Cache.disk(cache_path_root="cache") as cache:
    for _ in range(2):
        result = user.initiate_chat(bot, message="Begin.", max_turns=1, cache=cache)
seen = gather_usage_summary([bot, user])
