"""A group in which a graph says who may follow whom, and a model picks where there is a choice."""

import os

from sandloop import AssistantAgent, GroupChat, GroupChatManager, UserProxyAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local"), "max_tokens": 80}


def member(name: str, job: str) -> AssistantAgent:
    return AssistantAgent(name, f"{job} Answer in one sentence.", llm_config, description=job)


host = UserProxyAgent("host", human_input_mode="NEVER", code_execution_config=False)
planner = member("planner", "Says what kind of dish would suit the occasion.")
cook = member("cook", "Proposes a savoury dish.")
baker = member("baker", "Proposes a cake or a pastry.")
shopper = member("shopper", "Lists what to buy for the dish that was proposed.")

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

result = host.initiate_chat(manager, message="I need one thing to bring to a birthday party.")
