"""The model writes code for a library that it has never seen, from the library's manual."""

import os
from pathlib import Path

from sandloop import RetrieveAssistantAgent, RetrieveUserProxyAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local")}

MANUAL = """\
# postage

`postage.quote(grams, zone)` gives the price in pence of sending a parcel.
The zone is "home" or "abroad". Import it with `import postage`.
"""
LIBRARY = "def quote(grams, zone):\n    return 95 + grams // 10 * (3 if zone == 'abroad' else 1)\n"

work = Path("postage")
work.mkdir(exist_ok=True)
(work / "manual.md").write_text(MANUAL)
(work / "postage.py").write_text(LIBRARY)

coder = RetrieveAssistantAgent("coder", "You write short Python scripts.", llm_config)
librarian = RetrieveUserProxyAgent(
    "librarian",
    human_input_mode="NEVER",
    max_consecutive_auto_reply=3,
    retrieve_config={"task": "code", "docs_path": work},
    code_execution_config={"work_dir": work},
)
problem = "Print the price of sending 450 grams abroad."
librarian.initiate_chat(coder, message=librarian.message_generator, problem=problem)
