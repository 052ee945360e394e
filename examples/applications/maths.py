"""A maths problem, which the model works out by code and not by guessing."""

import os

from sandloop import AssistantAgent, UserProxyAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local")}
PROBLEM = "How many whole numbers from 1 to 1000 are divisible by 7 but not by 5?"

solver = AssistantAgent("solver", llm_config=llm_config)
calculator = UserProxyAgent("calculator", human_input_mode="NEVER")

result = calculator.initiate_chat(solver, message=f"{PROBLEM} Work it out in Python.", max_turns=3)
print(result.summary)
