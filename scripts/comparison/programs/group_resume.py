"""A group takes up saved messages."""

from autogen import ConversableAgent, GroupChat, GroupChatManager

a = ConversableAgent("a", human_input_mode="NEVER", default_auto_reply="I am a.")
b = ConversableAgent("b", human_input_mode="NEVER", default_auto_reply="I am b.")
group = GroupChat([a, b], [], max_round=3, speaker_selection_method="round_robin")
manager = GroupChatManager(group)
saved = [
    {"content": "Begin.", "role": "user", "name": "a"},
    {"content": "Done. TERMINATE", "role": "user", "name": "b"},
]
speaker, last = manager.resume(
    manager.messages_to_string(saved), remove_termination_string="TERMINATE"
)
result = speaker.initiate_chat(manager, message=last, clear_history=False)
