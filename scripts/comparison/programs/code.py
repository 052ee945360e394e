"""Code runs and its output goes back."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["```python\nprint(6 * 7)\n```", "```sh\necho done\n```", "TERMINATE"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent(
    "user",
    human_input_mode="NEVER",
    code_execution_config={"work_dir": "coding", "use_docker": False},
)
result = user.initiate_chat(bot, message="Begin.")
