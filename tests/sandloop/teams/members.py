"""What the tests of teams share."""

import asyncio
import functools
import itertools
import json

from sandloop import AssistantAgent, BaseChatAgent, Response, ScriptedModel, TextMessage


class Echo(BaseChatAgent):
    """An agent in AutoGen's form. It says its `lines` in turn, or else numbers its replies."""

    def __init__(self, name, *lines):
        super().__init__(name, f"Echoes, as {name}.")
        self.lines, self.heard = lines, []

    async def on_messages(self, messages, cancellation_token):
        self.heard.append([message.source for message in messages])
        turn = len(self.heard)
        text = self.lines[(turn - 1) % len(self.lines)] if self.lines else f"{self.name} {turn}"
        return Response(chat_message=TextMessage(source=self.name, content=text))

    async def on_reset(self, cancellation_token):
        self.heard = []

    async def save_state(self):
        return {"heard": list(self.heard)}

    async def load_state(self, state):
        self.heard = list(state["heard"])


def assistant(name, *replies, **options):
    """Its last reply comes for ever."""
    model = ScriptedModel(itertools.chain(replies, itertools.repeat(replies[-1])))
    return AssistantAgent(name, model, **options)


def ledger(speaker="a", *, done=False, stalled=False, instruction="Go on."):
    answers = {
        "is_request_satisfied": done,
        "is_in_loop": False,
        "is_progress_being_made": not stalled,
        "next_speaker": speaker,
        "instruction_or_question": instruction,
    }
    return json.dumps({key: {"reason": "So it is", "answer": it} for key, it in answers.items()})


def said(result):
    return [(message.source, message.to_text()) for message in result.messages]


def speakers(result):
    return [message.source for message in result.messages]


def in_a_loop(test):
    """Runs an async test."""

    @functools.wraps(test)
    def run(*arguments, **named):
        asyncio.run(test(*arguments, **named))

    return run
