"""A hand-written schema and a bare function."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = [[("pair", {"x": "a"})], "TERMINATE"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

schema = {
    "name": "pair",
    "description": "Pair.",
    "parameters": {"type": "object", "properties": {"x": {"type": "string"}}},
}
bot = AssistantAgent(
    "bot",
    "Be brief.",
    llm_config={**llm_config, "tools": [{"type": "function", "function": schema}]},
)
user = UserProxyAgent(
    "user",
    human_input_mode="NEVER",
    code_execution_config=False,
    function_map={"pair": lambda x: x + x},
)
result = user.initiate_chat(bot, message="Begin.")
