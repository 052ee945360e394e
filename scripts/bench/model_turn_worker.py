"""One contestant of `model_turn`, in its own environment: a history's length in, samples out."""

import http.client
import json
import os
import sys
import time
from collections.abc import Callable
from importlib import import_module

ANSWER = " ".join(["word"] * 20)
_TURNS = 10

Turn = Callable[[list[dict[str, str]]], str]


def _bare(port: int) -> Turn:
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def turn(messages: list[dict[str, str]]) -> str:
        connection.request(
            "POST", "/v1/chat/completions", json.dumps({"messages": messages}).encode()
        )
        return json.load(connection.getresponse())["choices"][0]["message"]["content"]

    return turn


def _agent(kind: str, port: int) -> Turn:
    """The same program for both, but for the name of the module."""
    module, _, streams = kind.partition(":")
    entry = {"model": "gpt-4o", "base_url": f"http://127.0.0.1:{port}/v1", "api_key": "none"}
    agent = import_module(module).ConversableAgent(
        "assistant",
        llm_config={"config_list": [entry | ({"stream": True} if streams else {})]},
        human_input_mode="NEVER",
        max_consecutive_auto_reply=sys.maxsize,
    )
    return agent.generate_reply


def main(kind: str, port: str) -> None:
    # Whatever a contestant prints must not be taken for a sample.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    turn = _bare(int(port)) if kind == "bare" else _agent(kind, int(port))
    for line in sys.stdin:
        roles = ["assistant", "user"] * (int(line) // 2)
        history = [{"role": it, "name": it, "content": f"{ANSWER} {ANSWER}"} for it in roles]
        samples = []
        for _ in range(_TURNS):
            began = time.perf_counter()
            reply = turn(history)
            samples.append(time.perf_counter() - began)
            assert ANSWER in str(reply), reply
        print(json.dumps(samples), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
