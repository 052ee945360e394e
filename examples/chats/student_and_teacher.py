"""Two round trips, and then a model sums them up."""

import os

from sandloop import ConversableAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local"), "max_tokens": 200}

student = ConversableAgent(
    "Student", "You are a curious student. Ask one short question.", llm_config=llm_config
)
teacher = ConversableAgent("Teacher", "You teach mathematics. Be brief.", llm_config=llm_config)

result = student.initiate_chat(
    teacher,
    message="What is the triangle inequality?",
    max_turns=2,
    summary_method="reflection_with_llm",
    summary_args={"summary_prompt": "Say in one sentence what the student learnt."},
)
print(result.summary)
