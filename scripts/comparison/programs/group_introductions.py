"""Members are told who is there."""

from autogen import ConversableAgent, GroupChat, GroupChatManager

a = ConversableAgent("a", human_input_mode="NEVER", default_auto_reply="I am a.")
b = ConversableAgent("b", "Counts.", human_input_mode="NEVER", default_auto_reply="TERMINATE")
group = GroupChat([a, b], [], send_introductions=True, speaker_selection_method="round_robin")
manager = GroupChatManager(group)
result = a.initiate_chat(manager, message="Begin.")
