"""One AG2 Classic chat, run in AG2's environment: JSON as the argument, and JSON on stdout."""

import json
import os
import sys
from contextlib import redirect_stdout
from typing import Any

from autogen import AssistantAgent, UserProxyAgent
from autogen.coding import DockerCommandLineCodeExecutor, MarkdownCodeExtractor


def has_code(message: dict[str, Any]) -> bool:
    return bool(MarkdownCodeExtractor().extract_code_blocks(message["content"] or ""))


def is_done(message: dict[str, Any]) -> bool:
    """Kinder than the default, which misses a closing TERMINATE and goes on spending tokens."""
    return "TERMINATE" in (message["content"] or "") and not has_code(message)


def chat(
    task: str, entry: dict[str, Any], calls: int, image: str, container: str, work_dir: str
) -> dict[str, Any]:
    executor = DockerCommandLineCodeExecutor(
        image=image,
        container_name=container,
        work_dir=work_dir,
        auto_remove=False,
        stop_container=False,
        # As in Sandloop's sandbox. The caller must also be able to delete what the code writes.
        container_create_kwargs={
            "network_mode": "none",
            "mem_limit": "4g",
            "user": f"{os.getuid()}:{os.getgid()}",
            "environment": {"HOME": "/tmp"},
        },
    )
    assistant = AssistantAgent("assistant", llm_config={"config_list": [entry], "cache_seed": None})
    user = UserProxyAgent(
        "user",
        human_input_mode="NEVER",
        is_termination_msg=is_done,
        code_execution_config={"executor": executor},
    )

    status, reason = "finished", ""
    try:
        user.initiate_chat(assistant, message=task, max_turns=calls, silent=True)
        # The chat ends on the model's last reply, whose code deserves to run like any other.
        if has_code(user.last_message(assistant)):
            report = user.generate_reply(sender=assistant)
            user.send(report, assistant, request_reply=False, silent=True)
    except Exception as error:  # A user would have got this in place of a result.
        status, reason = "error", repr(error)
    messages = assistant.chat_messages[user]
    transcript = [{"source": it["role"], "content": it["content"]} for it in messages]
    return {"status": status, "reason": reason, "transcript": transcript}


if __name__ == "__main__":
    os.environ["no_proxy"] = "127.0.0.1"
    with redirect_stdout(sys.stderr):
        ending = chat(**json.loads(sys.argv[1]))
    print(json.dumps(ending))
