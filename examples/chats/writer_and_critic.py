"""Whenever the writer speaks, the editor's reply comes from a nested chat with a critic."""

import os

from sandloop import AssistantAgent, UserProxyAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local"), "max_tokens": 200}

writer = AssistantAgent("writer", "You write short texts, and revise them on request.", llm_config)
critic = AssistantAgent("critic", "You name the one change that a text most needs.", llm_config)
editor = UserProxyAgent("editor", human_input_mode="NEVER", code_execution_config=False)


def ask_for_critique(recipient, messages, sender, config):
    return f"Criticise this:\n\n{messages[-1]['content']}"


editor.register_nested_chats(
    [{"recipient": critic, "message": ask_for_critique, "max_turns": 1}], trigger=writer
)
result = editor.initiate_chat(writer, message="Write two sentences on tides.", max_turns=2)
print(result.summary)
