"""A group is the inner recipient."""

from autogen import ConversableAgent, GroupChat, GroupChatManager, UserProxyAgent

a = ConversableAgent("a", human_input_mode="NEVER", default_auto_reply="I am a.")
b = ConversableAgent("b", human_input_mode="NEVER", default_auto_reply="I am b.")
front = ConversableAgent("front", human_input_mode="NEVER", default_auto_reply="I am front.")
user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)
group = GroupChat([a, b], [], max_round=3, speaker_selection_method="round_robin")
manager = GroupChatManager(group)
front.register_nested_chats([{"recipient": manager}], trigger=lambda sender: sender is user)
result = user.initiate_chat(front, message="Begin.", max_turns=1)
