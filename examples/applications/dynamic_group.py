"""A dynamic group chat: a model designs the members for the task, and picks each speaker."""

import json
import os

from sandloop import AgentBuilder, GroupChat, GroupChatManager

model = {"model": os.environ.get("OPENAI_MODEL", "local")}
TASK = "Name a new bakery, and write a one-line slogan for it."

builder = AgentBuilder(json.dumps([model]), max_agents=3)
agents, _ = builder.build(TASK, {"max_tokens": 80}, coding=False)
print("The team:", ", ".join(agent.name for agent in agents))

group = GroupChat(agents, messages=[], max_round=4)
agents[0].initiate_chat(GroupChatManager(group, llm_config=model), message=TASK)
