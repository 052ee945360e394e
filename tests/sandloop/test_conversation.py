import asyncio
from contextlib import aclosing

import pytest

from sandloop import BaseChatAgent, ConfigurationError, NoticeEvent, TextMessage
from sandloop.conversation import Conversation, round_robin, stream
from sandloop.events import StopMessage


class Echo(BaseChatAgent):
    def __init__(self, name):
        super().__init__(name)
        self.heard = []

    async def respond(self, messages, emit):
        self.heard.append([message.source for message in messages])
        return TextMessage(source=self.name, content=messages[-1].content)


def talk(conversation, task, messages):
    count = 0

    async def until(new):
        nonlocal count
        count += len(new)
        return StopMessage(source="test", content="enough") if count >= messages else None

    opening = [TextMessage(source="user", content=task)] if task else []
    return asyncio.run(conversation.run(opening, until, lambda event: None))


def test_each_participant_hears_the_others_once():
    a, b, c = agents = [Echo(name) for name in "abc"]
    result = talk(Conversation(agents, round_robin), "hi", messages=6)
    assert [message.source for message in result.messages] == ["user", *"abcab"]
    assert result.stop_reason == "enough"
    assert (a.heard, b.heard) == ([["user"], ["b", "c"]], [["user", "a"], ["c", "a"]])
    assert c.heard == [["user", "a", "b"]]


def test_a_second_run_carries_on():
    conversation = Conversation([Echo("a"), Echo("b")], round_robin)
    talk(conversation, "hi", messages=2)
    assert [message.source for message in talk(conversation, None, 2).messages] == ["b", "a"]


def test_a_long_conversation_does_not_recurse():
    conversation = Conversation([Echo("a"), Echo("b")], round_robin)
    assert len(talk(conversation, "hi", messages=10_000).messages) == 10_000


def test_names_must_differ():
    with pytest.raises(ConfigurationError, match="own name"):
        Conversation([Echo("a"), Echo("a")], round_robin)


def test_an_agent_runs_alone():
    result = asyncio.run(Echo("a").run(task="hi"))
    assert [(it.source, it.content) for it in result.messages] == [("user", "hi"), ("a", "hi")]


def test_a_reader_who_leaves_a_stream_cancels_the_work_and_waits_for_it():
    cleaned = []

    async def work(emit):
        emit(NoticeEvent(source="test", content="began"))
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.01)
            cleaned.append(True)

    async def read_one():
        async with aclosing(stream(work)) as events:
            first = await anext(events)
        return first.dump(), list(cleaned)

    event = {"type": "NoticeEvent", "source": "test", "content": "began"}
    assert asyncio.run(read_one()) == (event, [True])
