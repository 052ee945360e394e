"""An assistant writes code and a proxy runs it: `python stock_chart.py [--docker]`."""

import os
import sys

from sandloop import AssistantAgent, UserProxyAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local")}

# Without Docker the code is still sandboxed, and may reach any public address.
sandbox = (
    {"use_docker": True, "allow": ["yahoo-finance"]}
    if "--docker" in sys.argv
    else {"use_docker": False}
)

assistant = AssistantAgent("assistant", llm_config=llm_config)
user_proxy = UserProxyAgent(
    "user_proxy",
    human_input_mode="NEVER",
    max_consecutive_auto_reply=10,
    code_execution_config={"work_dir": "coding", **sandbox},
)
result = user_proxy.initiate_chat(
    assistant, message="Plot a chart of META and TESLA stock price change. Save it as chart.png."
)
