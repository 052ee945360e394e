import asyncio
import copy
import json
from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from sandloop import (
    BaseChatAgent,
    BaseChatMessage,
    Event,
    FunctionCall,
    MaxMessageTermination,
    RoundRobinGroupChat,
    StateError,
    StructuredMessage,
    TextMessage,
)
from tests.sandloop.runs.scripts import python
from tests.sandloop.teams import stories
from tests.sandloop.teams.members import Echo, assistant, in_a_loop, speakers

RELEASED = json.loads(Path(__file__).with_name("state_1.json").read_text())
MANAGER = "RoundRobinGroupChatManager"


@pytest.fixture(scope="module")
def elsewhere():
    """Carries a team on in another process, which has nothing of it but the JSON."""
    with python(stories.__file__) as child:

        def carry_on(kind, seed, state):
            print(json.dumps([kind, seed, state], allow_nan=False), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        yield carry_on


async def stopped_after(messages, kind, seed):
    """What a run had emitted by then, and its state at that very moment."""
    team, lines, states = stories.build(kind, seed), [], []

    def emit(event):
        if not event.is_detail and not states:
            lines.append(stories.line_of(event))
            seen = sum(not line[0].endswith("Event") for line in lines)
            if isinstance(event, BaseChatMessage) and seen == messages:
                try:
                    team.save_state().send(None)
                except StopIteration as saved:
                    states.append(saved.value)

    await team.converse([TextMessage(source="user", content="go")], emit)
    return lines, states[0]


@pytest.mark.parametrize("kind", stories.KINDS)
@settings(max_examples=12)
@given(seed=st.integers(0, 999), data=st.data())
def test_stopping_anywhere_and_resuming_in_a_new_process_changes_nothing(
    elsewhere, kind, seed, data
):
    whole = asyncio.run(stories.transcript(stories.build(kind, seed), "go"))
    messages = data.draw(st.integers(1, sum(not it[0].endswith("Event") for it in whole[:-1])))
    before, state = asyncio.run(stopped_after(messages, kind, seed))
    assert before + elsewhere(kind, seed, state) == whole


@pytest.mark.parametrize("kind", stories.KINDS[:4])
@in_a_loop
async def test_a_reader_who_leaves_after_any_turn_loses_nothing(elsewhere, kind):
    whole = await stories.transcript(stories.build(kind, 3), "go")
    turns = [n for n, it in enumerate(whole[:-1]) if "Orch" not in it[1] and "Event" not in it[0]]
    for turn in turns:
        items = (team := stories.build(kind, 3)).run_stream(task="go")
        before = [stories.line_of(await anext(items)) for _ in range(turn + 1)]
        await items.aclose()
        assert before + elsewhere(kind, 3, await team.save_state()) == whole


@pytest.mark.parametrize("kind", stories.KINDS)
@in_a_loop
async def test_format_1_loads_whole(kind):
    """The fixture is what version 0.1 saved, in the middle of a run. It is never to be remade."""
    await (team := stories.build(kind, 1)).load_state(RELEASED[kind])
    assert await team.save_state() == RELEASED[kind]
    assert len(await stories.transcript(team)) > 1


@in_a_loop
async def test_state_saved_between_a_call_and_its_result_gives_a_valid_request(tmp_path):
    began = asyncio.Event()

    async def slow() -> str:
        began.set()
        return await asyncio.Event().wait()

    team = RoundRobinGroupChat([assistant("a", FunctionCall.of("slow"), tools=[slow])], max_turns=1)
    running = asyncio.create_task(team.run(task="go"))
    await began.wait()
    state = json.dumps(await team.save_state())
    running.cancel()
    program = """
import asyncio, json, sys
from sandloop import AssistantAgent, RoundRobinGroupChat, ScriptedModel
team = RoundRobinGroupChat([AssistantAgent("a", model := ScriptedModel(["Oh."]))], max_turns=1)
asyncio.run(team.load_state(json.load(sys.stdin)))
asyncio.run(team.run())
print(json.dumps(model.requests))"""
    with python("-c", program) as child:
        ((_, task, call, result),) = json.loads(child.communicate(state)[0])
    assert (task["content"], call["tool_calls"][0]["id"]) == ("go", result["tool_call_id"])
    assert "interrupted" in result["content"]


def pair(*names, until=None):
    a, b = names or "ab"
    return RoundRobinGroupChat([assistant(a, "A."), Echo(b)], until, max_turns=3)


def put(state, path, value):
    *steps, last = path
    for step in steps:
        state = state[step]
    if value is ...:
        del state[last]
    else:
        state[last] = value


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["version"], "2.0.0", "newer Sandloop"),
        (["agent_states", "a", "agent_state", "version"], "1.1.0", "a: .* newer Sandloop"),
        (["version"], "one", "damaged at `version`"),
        (["type"], "AssistantAgentState", "a TeamState is needed"),
        (["agent_states", "b"], ..., "lacks b"),
        (["agent_states", "z"], {}, "has z, which"),
        (["agent_states", "b", "agent_state"], {}, "b: .*KeyError"),
        (["agent_states", "b", "message_buffer", 0, "content"], "Z.", "b: .*`message_buffer`"),
        (["agent_states", "a", "agent_state", "llm_context", "messages", 0], 7, "messages.0"),
        (["agent_states", MANAGER, "participants"], ["b", "a"], "in the order b, a"),
        (["agent_states", MANAGER, "next_speaker_index"], 2, "`next_speaker_index`"),
        (["agent_states", MANAGER, "message_thread", 1, "type"], "Odd", "custom_message_types"),
    ],
)
@in_a_loop
async def test_a_bad_state_is_refused_by_name_and_nothing_is_loaded(path, value, message):
    await (saved := pair()).run(task="first")
    put(state := await saved.save_state(), path, value)
    await (team := pair()).run(task="second")
    before = await team.save_state()
    with pytest.raises(StateError, match=message):
        await team.load_state(state)
    assert await team.save_state() == before


def places(part, path=()):
    entries = enumerate(part) if isinstance(part, list) else getattr(part, "items", tuple)()
    return [it for key, value in entries for it in [(*path, key), *places(value, (*path, key))]]


@settings(max_examples=60)
@given(st.sampled_from(stories.KINDS), st.data(), st.sampled_from([..., None, -1, 99, "z", [], {}]))
def test_any_damage_is_refused_or_harmless(kind, data, value):
    state = copy.deepcopy(RELEASED[kind])
    path = data.draw(st.sampled_from([it for it in places(state) if "heard" not in it]))
    put(state, path, value)

    async def load():
        before = await (team := stories.build(kind, 1)).save_state()
        try:
            await team.load_state(state)
        except StateError:
            assert await team.save_state() == before
        else:
            await stories.transcript(team)

    asyncio.run(load())


@in_a_loop
async def test_the_condition_may_change_between_runs_but_not_within_one():
    await (team := pair(until=MaxMessageTermination(2))).run(task="go")
    await (other := pair(until=stories.TextMentionTermination("b 1"))).load_state(
        await team.save_state()
    )
    assert speakers(await other.run()) == ["b"]
    await anext(items := team.run_stream(task="go"))
    await items.aclose()
    with pytest.raises(StateError, match="MaxMessageTerminationState"):
        await other.load_state(await team.save_state())


@in_a_loop
async def test_users_own_messages_are_saved_and_displace_none_of_ours():
    class Point(BaseModel):
        x: int

    class Vote(BaseChatMessage):
        votes: int
        type: Literal["Vote"] = "Vote"

    class Voter(BaseChatAgent):
        async def respond(self, messages, emit):
            return Vote(source=self.name, votes=len(messages))

    task = StructuredMessage[Point](source="user", content=Point(x=1))
    await (team := RoundRobinGroupChat([Voter("a")], max_turns=1)).run(task=task)
    state = json.loads(json.dumps(await team.save_state()))
    await team.load_state(state)
    thread = state["agent_states"][MANAGER]["message_thread"]
    assert [*map(Event.load, thread)] == [task, Vote(source="a", votes=1)]

    namesake = type("TextMessage", (BaseChatMessage,), {"__module__": __name__})
    dumped = TextMessage(source="a", content="").dump()
    assert type(Event.load(dumped)) is TextMessage
    assert type(Event.load(dumped, [namesake])) is namesake


def test_when_a_message_was_made_is_no_part_of_what_it_is():
    stored = Event.load({"type": "TextMessage", "source": "a", "content": "hi"})
    fresh = TextMessage(source="a", content="hi")
    assert (stored.created_at, len({stored, fresh})) == (None, 1)
    assert Event.load(fresh.dump()).created_at == fresh.created_at
