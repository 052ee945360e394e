"""Teams whose every move depends on a seed and on all that they remember.

As a program, it carries on each saved team that a line of stdin holds.
"""

import asyncio
import itertools
import json
import random
import sys
from contextlib import aclosing

from sandloop import (
    AssistantAgent,
    BufferedChatCompletionContext,
    FunctionCall,
    MagenticOneGroupChat,
    MaxMessageTermination,
    RoundRobinGroupChat,
    ScriptedModel,
    SelectorGroupChat,
    Swarm,
    TaskResult,
    TextMentionTermination,
    TokenUsageTermination,
    UserProxyAgent,
)
from tests.sandloop.teams.members import Echo, ledger

KINDS = ("round_robin", "selector", "swarm", "magentic_one", "nested")


def double(number: int) -> int:
    """Twice the number."""
    return 2 * number


def _model(seed, answers):
    def answer(prompt):
        chance = random.Random(f"{seed} {json.dumps(prompt)}")
        return chance.choice(answers(chance, prompt))

    return ScriptedModel(itertools.repeat(answer))


def _assistant(seed, name, handoffs=(), **options):
    def answers(chance, prompt):
        words = [f"{chance.random()}", f"MARK {chance.random()}"]
        if prompt[-1]["role"] == "tool" and options.get("reflect_on_tool_use"):
            return words
        calls = [FunctionCall.of(f"transfer_to_{target}") for target in handoffs]
        return [*words, FunctionCall.of("double", number=chance.randrange(99)), *calls]

    return AssistantAgent(name, _model(seed, answers), tools=[double], handoffs=handoffs, **options)


def _lead(chance, prompt):
    if "is_request_satisfied" not in prompt[-1]["content"]:
        return [f"{chance.random()}"]
    steps = [ledger(name, stalled=stalled) for name in "abc" for stalled in (False, True, True)]
    return [*steps, "No JSON today.", ledger(done=True)]


def build(kind, seed):
    until = MaxMessageTermination(8) & TextMentionTermination("MARK") | TokenUsageTermination(9000)
    if kind == "swarm":
        a, b = _assistant(seed, "a", ["b", "me"]), _assistant(seed, "b", ["a"])
        return Swarm([a, b, UserProxyAgent("me", input_func=lambda _: "Yes.")], until, 12)
    members = [
        _assistant(seed, "a", reflect_on_tool_use=True),
        _assistant(seed, "b", model_context=BufferedChatCompletionContext(3)),
        Echo("c"),
    ]
    if kind == "selector":
        chooser = _model(seed, lambda *_: ["a", "**b**", "c", "a or b", "Hm."])
        return SelectorGroupChat(members, chooser, termination_condition=until, max_turns=12)
    if kind == "magentic_one":
        lead = _model(seed, _lead)
        return MagenticOneGroupChat(members, lead, termination_condition=until, max_stalls=2)
    if kind == "nested":
        members[:2] = [RoundRobinGroupChat(members[:2], MaxMessageTermination(4), name="inner")]
    return RoundRobinGroupChat(members, until, 12)


def line_of(item):
    if isinstance(item, TaskResult):
        return [item.stop_reason]
    return [item.type, item.source, item.to_text()]


async def transcript(team, task=None):
    async with aclosing(team.run_stream(task=task)) as items:
        return [line_of(item) async for item in items]


async def _carry_on(kind, seed, state):
    await (team := build(kind, seed)).load_state(state)
    return await transcript(team)


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(asyncio.run(_carry_on(*json.loads(line)))), flush=True)
