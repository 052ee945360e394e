"""A function picks the speakers, and ends the chat."""

from autogen import ConversableAgent, GroupChat, GroupChatManager, UserProxyAgent

a = ConversableAgent("a", human_input_mode="NEVER", default_auto_reply="I am a.")
b = ConversableAgent("b", human_input_mode="NEVER", default_auto_reply="I am b.")
user = UserProxyAgent(
    "user", human_input_mode="NEVER", code_execution_config=False, default_auto_reply="Go on."
)


def pick(last_speaker, groupchat):
    return {user: b, b: "round_robin"}[last_speaker] if len(groupchat.messages) < 4 else None


group = GroupChat([user, a, b], [], speaker_selection_method=pick)
manager = GroupChatManager(group)
result = user.initiate_chat(manager, message="Begin.")
