"""Chats wait for those that they need."""

import asyncio

from autogen import ConversableAgent, UserProxyAgent

a = ConversableAgent("a", human_input_mode="NEVER", default_auto_reply="I am a.")
b = ConversableAgent("b", human_input_mode="NEVER", default_auto_reply="I am b.")
c = ConversableAgent("c", human_input_mode="NEVER", default_auto_reply="I am c.")
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)
queue = [
    {"chat_id": 1, "recipient": a, "message": "A.", "max_turns": 1},
    {"chat_id": 2, "recipient": b, "message": "B.", "max_turns": 1},
    {"chat_id": 3, "prerequisites": [1, 2], "recipient": c, "message": "C.", "max_turns": 1},
]
seen = asyncio.run(user.a_initiate_chats(queue))
