"""A chat that goes on where it stopped: `python save_and_resume.py MESSAGE`, again and again."""

import json
import os
import sys
from pathlib import Path

from sandloop import AssistantAgent, UserProxyAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local"), "max_tokens": 200}
saved = Path("history.json")

user = UserProxyAgent("user", human_input_mode="NEVER", code_execution_config=False)
assistant = AssistantAgent(
    "assistant",
    "You are brief.",
    llm_config,
    chat_messages={user: json.loads(saved.read_bytes()) if saved.exists() else []},
)

message = " ".join(sys.argv[1:]) or "What did I say last?"
result = user.initiate_chat(assistant, message=message, max_turns=1, clear_history=False)
saved.write_text(json.dumps(assistant.chat_messages[user], indent=2))
