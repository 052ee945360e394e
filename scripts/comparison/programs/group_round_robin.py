"""Members speak in order, up to max_round."""

from autogen import ConversableAgent, GroupChat, GroupChatManager, UserProxyAgent

a = ConversableAgent("a", human_input_mode="NEVER", default_auto_reply="I am a.")
b = ConversableAgent("b", human_input_mode="NEVER", default_auto_reply="I am b.")
user = UserProxyAgent(
    "user", human_input_mode="NEVER", code_execution_config=False, default_auto_reply="Go on."
)
group = GroupChat([user, a, b], [], max_round=5, speaker_selection_method="round_robin")
manager = GroupChatManager(group)
result = user.initiate_chat(manager, message="Begin.")
