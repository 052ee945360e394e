"""Code fails and is corrected."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["```python\nimport sys\nsys.exit('No.')\n```", "```python\nprint(1)\n```", "TERMINATE"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

bot = AssistantAgent("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent(
    "user",
    human_input_mode="NEVER",
    code_execution_config={"work_dir": "coding", "use_docker": False},
)
result = user.initiate_chat(bot, message="Begin.")
