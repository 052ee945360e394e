"""A function opens the chat, and another sums it up."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["One."]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)
result = user.initiate_chat(
    bot,
    message=lambda sender, recipient, context: f"{recipient.name}: {context['topic']}",
    topic="tides",
    max_turns=1,
    summary_method=lambda sender, recipient, arguments: (
        arguments["mark"] + recipient.last_message(sender)["content"]
    ),
    summary_args={"mark": "> "},
)
