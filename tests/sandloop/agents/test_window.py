import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop import (
    AssistantAgent,
    CreateResult,
    ModelError,
    OpenAIChatCompletionClient,
    TextMessage,
    Usage,
)
from sandloop.agents.window import Window, fitted
from tests.rig.model_server import ModelServer, Response

TOO_LONG = Response.error(400, "Too many tokens.", code="context_length_exceeded")


def size(messages):
    return sum(len(message["content"]) for message in messages)


async def chat(client, turns):
    agent = AssistantAgent("a", client)
    await agent.run(task="THE TASK")
    for n in range(turns):
        await agent.run(task=TextMessage(source="b", content=f"turn {n} " + "word " * 200))
    await client.close()


def test_a_server_that_refuses_long_prompts_gets_the_task_and_the_newest_turns():
    with ModelServer([lambda it: TOO_LONG if size(it["messages"]) > 4000 else "ok"]) as server:
        asyncio.run(chat(OpenAIChatCompletionClient("m", base_url=server.base_url), 10))
    last = str(server.requests[-1]["messages"])
    assert ("THE TASK" in last, "turn 9" in last, "turn 0" in last) == (True, True, False)
    assert len(server.requests) == 12, "the limit is learnt once"


def test_a_server_that_takes_nothing_is_an_error():
    with ModelServer([TOO_LONG]) as server, pytest.raises(ModelError, match="too long"):
        asyncio.run(chat(OpenAIChatCompletionClient("m", base_url=server.base_url), 0))


def test_a_server_that_silently_drops_the_start_is_noticed():
    class Truncating:
        model, context_window = "m", None

        async def create(self, messages, **_):
            self.seen = "".join(message["content"] for message in messages)[-4000:]
            usage = Usage(prompt_tokens=len(self.seen) // 4)
            return CreateResult(content="ok", finish_reason="stop", usage=usage)

        async def close(self):
            pass

    asyncio.run(chat(client := Truncating(), 10))
    assert ("THE TASK" in client.seen, "turn 9" in client.seen) == (True, True)


@given(st.lists(st.integers(0, 5000), min_size=1, max_size=20), st.integers(1000, 20_000))
def test_what_is_kept_fits_and_has_both_ends(sizes, room):
    messages = [TextMessage(source=str(n), content="x" * size) for n, size in enumerate(sizes)]
    kept = fitted(messages, room)
    assert sum(len(message.content) for message in kept) <= room
    assert (kept[0].source, kept[-1].source) == (messages[0].source, messages[-1].source)


def test_a_silent_cut_is_noticed_when_the_prompt_grows_in_small_steps():
    window = Window(None)
    assert any(
        window._was_cut(size, Usage(prompt_tokens=min(size, 4000) // 4))
        for size in range(3000, 5000, 100)
    )
