"""A model picks the speakers."""

import json
import os

from autogen import ConversableAgent, GroupChat, GroupChatManager, UserProxyAgent

REPLIES = ["bob", "I would say alice.", "bob"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

alice = ConversableAgent("alice", human_input_mode="NEVER", default_auto_reply="I am alice.")
bob = ConversableAgent("bob", human_input_mode="NEVER", default_auto_reply="I am bob.")
user = UserProxyAgent(
    "user", human_input_mode="NEVER", code_execution_config=False, default_auto_reply="Go on."
)
group = GroupChat(
    [user, alice, bob],
    [],
    max_round=4,
    select_speaker_message_template="Pick from {agentlist}.",
    select_speaker_prompt_template="Who?",
)
manager = GroupChatManager(group, llm_config=llm_config)
result = user.initiate_chat(manager, message="Begin.")
