"""One reply has code and the word."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["```python\nprint(1)\n```\nTERMINATE"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent(
    "user",
    human_input_mode="NEVER",
    code_execution_config={"work_dir": "coding", "use_docker": False},
    is_termination_msg=lambda message: message["content"].endswith("TERMINATE"),
)
result = user.initiate_chat(bot, message="Begin.")
