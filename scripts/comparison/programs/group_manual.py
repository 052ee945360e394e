"""A person picks the speakers."""

from autogen import ConversableAgent, GroupChat, GroupChatManager, UserProxyAgent

TYPED = ["3", "", "2"]

a = ConversableAgent("a", human_input_mode="NEVER", default_auto_reply="I am a.")
b = ConversableAgent("b", human_input_mode="NEVER", default_auto_reply="I am b.")
user = UserProxyAgent(
    "user", human_input_mode="NEVER", code_execution_config=False, default_auto_reply="Go on."
)
group = GroupChat([user, a, b], [], max_round=4, speaker_selection_method="manual")
manager = GroupChatManager(group)
result = user.initiate_chat(manager, message="Begin.")
