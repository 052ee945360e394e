"""A group in which a graph says who may follow whom, and a model picks where there is a choice."""

import os

from sandloop import AssistantAgent, GroupChat, GroupChatManager, UserProxyAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local"), "temperature": 0, "max_tokens": 80}



def member(name: str, description: str, instruction: str) -> AssistantAgent:
    """The manager picks by description. A small model needs an instruction that is concrete."""
    return AssistantAgent(name, instruction, llm_config, description=description)


host = UserProxyAgent("host", human_input_mode="NEVER", code_execution_config=False)
planner = member("planner", "Plans.", "Say in one sentence what kind of food suits the occasion.")
cook = member("cook", "Makes savoury food.", "Reply 'I will cook' and the name of one dish.")
baker = member("baker", "Makes cakes.", "Reply 'I will bake' and the name of one cake.")
shopper = member("shopper", "Shops.", "Reply 'I will buy' and four ingredients for that dish.")

group = GroupChat(
    agents=[host, planner, cook, baker, shopper],
    messages=[],
    # Nobody follows the shopper, so the chat ends there.
    allowed_or_disallowed_speaker_transitions={
        host: [planner],
        planner: [cook, baker],
        cook: [shopper],
        baker: [shopper],
    },
    speaker_transitions_type="allowed",
)
manager = GroupChatManager(group, llm_config=llm_config)

result = host.initiate_chat(
    manager, message="I need one thing to bring to a birthday party."
)
