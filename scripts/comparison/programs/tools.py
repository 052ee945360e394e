"""Two calls in one reply."""

import json
import os
from typing import Annotated

from autogen import AssistantAgent, UserProxyAgent, register_function

REPLIES = [[("add", {"a": 1, "b": 2}), ("add", {"a": 5})], "TERMINATE"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)


def add(a: Annotated[int, "The first"], b: int = 1) -> int:
    return a + b


register_function(add, caller=bot, executor=user, description="Add.")
result = user.initiate_chat(bot, message="Begin.")
