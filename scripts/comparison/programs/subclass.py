"""Overrides see every message."""

import json
import os

from autogen import AssistantAgent, UserProxyAgent

REPLIES = ["One.", "TERMINATE"]

llm_config = {"config_list": json.loads(os.environ["OAI_CONFIG_LIST"])}

seen = []


class Watched(AssistantAgent):
    def receive(self, message, sender, request_reply=None, silent=False):
        seen.append(["receive", sender.name])
        super().receive(message, sender, request_reply, silent)

    def generate_reply(self, messages=None, sender=None, **options):
        seen.append(["reply", len(messages)])
        return super().generate_reply(messages, sender, **options)

    def _process_received_message(self, message, sender, silent):
        seen.append(["process", message])
        return super()._process_received_message(message, sender, silent)


bot = Watched("bot", "Be brief.", llm_config=llm_config)
user = UserProxyAgent(
    "user", human_input_mode="NEVER", code_execution_config=False, default_auto_reply="Go on."
)
result = user.initiate_chat(bot, message="Begin.")
