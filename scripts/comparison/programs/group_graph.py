"""A graph leaves one choice, and then none."""

from autogen import ConversableAgent, GroupChat, GroupChatManager, UserProxyAgent

a = ConversableAgent("a", human_input_mode="NEVER", default_auto_reply="I am a.")
b = ConversableAgent("b", human_input_mode="NEVER", default_auto_reply="I am b.")
user = UserProxyAgent(
    "user", human_input_mode="NEVER", code_execution_config=False, default_auto_reply="Go on."
)
group = GroupChat(
    [user, a, b],
    [],
    allowed_or_disallowed_speaker_transitions={user: [b], b: [a]},
    speaker_transitions_type="allowed",
)
manager = GroupChatManager(group)
result = user.initiate_chat(manager, message="Begin.")
