"""You chat with an agent. Type `exit` to stop."""

import os

from sandloop import ConversableAgent, UserProxyAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local")}

guide = ConversableAgent(
    "guide", "You are a travel guide. Be brief.", llm_config=llm_config, human_input_mode="NEVER"
)
you = UserProxyAgent("you", human_input_mode="ALWAYS", code_execution_config=False)

result = you.initiate_chat(guide)  # With no message, you are asked for the first.
