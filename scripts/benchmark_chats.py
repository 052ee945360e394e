"""What a message costs at the start of a long chat and at its end, with no model to wait for."""

import argparse
import itertools
import os
import statistics
import time
from collections.abc import Callable
from contextlib import redirect_stdout

from sandloop import ConversableAgent, GroupChat, GroupChatManager

Chat = Callable[[list[ConversableAgent], int], object]


def pair(agents: list[ConversableAgent], length: int, silent: bool = True) -> None:
    agents[0].initiate_chat(agents[1], message="go", max_turns=length // 2, silent=silent)


def printed(agents: list[ConversableAgent], length: int) -> None:
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
        pair(agents, length, silent=False)


def with_plain_callback(agents: list[ConversableAgent], length: int) -> None:
    for agent in agents:
        agent.register_reply(ConversableAgent, lambda *_: (False, None))
    pair(agents, length)


def group(agents: list[ConversableAgent], length: int) -> None:
    members = GroupChat([*agents], [], length, speaker_selection_method="round_robin")
    agents[0].initiate_chat(GroupChatManager(members), message="go", silent=True)


CHATS: dict[str, Chat] = {
    "Two agents": pair,
    "Two agents, printed": printed,
    "Two agents, a plain reply function": with_plain_callback,
    "A group of four": group,
}


def first_and_last_tenth(chat: Chat, length: int) -> tuple[float, float]:
    """Mean microseconds a message, so that garbage collection is counted too."""
    moments: list[float] = []
    numbers = itertools.count()

    async def reply(*_: object) -> tuple[bool, str]:
        moments.append(time.perf_counter())
        return True, f"This is message {next(numbers)}."

    agents = [
        ConversableAgent(name, human_input_mode="NEVER", max_consecutive_auto_reply=length)
        for name in "abcd"
    ]
    for agent in agents:
        agent.register_reply(ConversableAgent, reply, position=6)  # Where a model would answer.
    chat(agents, length)
    assert len(moments) == length - 1, "The chat ended early."
    tenth = length // 10
    spans = moments[tenth] - moments[0], moments[-1] - moments[-1 - tenth]
    return spans[0] / tenth * 1e6, spans[1] / tenth * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark-chats", description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000, help="in each chat; an even number")
    parser.add_argument("--runs", type=int, default=5, help="of which the median is given")
    options = parser.parse_args()
    print("| Chat | First tenth | Last tenth |\n|---|---|---|")
    for name, chat in CHATS.items():
        runs = [first_and_last_tenth(chat, options.messages) for _ in range(options.runs)]
        first, last = map(statistics.median, zip(*runs, strict=True))
        print(f"| {name} | {first:.0f} µs | {last:.0f} µs |")


if __name__ == "__main__":
    main()
