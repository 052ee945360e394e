"""A call goes to the member who can run it."""

import json
import os
from typing import Annotated

from autogen import (
    AssistantAgent,
    ConversableAgent,
    GroupChat,
    GroupChatManager,
    UserProxyAgent,
    register_function,
)

REPLIES = [[("add", {"a": 1})], "TERMINATE"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
a = ConversableAgent("a", human_input_mode="NEVER", default_auto_reply="I am a.")
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)


def add(a: Annotated[int, "The first"], b: int = 1) -> int:
    return a + b


register_function(add, caller=bot, executor=user, description="Add.")
group = GroupChat([user, bot, a], [], speaker_selection_method="round_robin")
manager = GroupChatManager(group)
result = user.initiate_chat(manager, message="Begin.")
