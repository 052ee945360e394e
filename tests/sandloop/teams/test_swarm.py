import pytest

from sandloop import (
    CodeExecutorAgent,
    CreateResult,
    FunctionCall,
    Handoff,
    HandoffMessage,
    HandoffTermination,
    Swarm,
    Usage,
    UserProxyAgent,
)
from tests.sandloop.runs.scripts import fenced
from tests.sandloop.teams.members import Echo, assistant, in_a_loop


def to(target, **arguments):
    return FunctionCall.of(f"transfer_to_{target}", **arguments)


def turns(result):
    return [it.source for it in result.messages if it.type.endswith(("Message", "Reply", "Report"))]


@in_a_loop
async def test_the_latest_target_keeps_speaking_and_the_first_handoff_wins():
    def look() -> str:
        return "found it"

    calls = [FunctionCall.of("look"), to("bea", why="It is hers."), to("c")]
    a, bea = assistant("a", calls, tools=[look], handoffs=["Bea", "c"]), assistant("Bea", "Hm.")
    result = await Swarm([a, bea, Echo("c")], max_turns=3).run(task="go")
    assert turns(result) == ["user", "a", "Bea", "Bea"]
    assert "look({}) gave: found it" in bea.client.requests[0][-1]["content"]


@pytest.mark.parametrize("until", [HandoffTermination("user"), None])
@in_a_loop
async def test_a_handoff_to_an_outsider_is_answered_by_a_handoff(until):
    team = Swarm([assistant("a", to("user"), handoffs=["user"]), Echo("b")], until, max_turns=2)
    assert (await team.run(task="go")).stop_reason == "Handoff to user from a"
    for task in (None, "text", HandoffMessage(source="user", target="z", content="")):
        with pytest.raises(ValueError, match="HandoffMessage"):
            await team.run(task=task)
    answer = HandoffMessage(source="user", target="b", content="Here.")
    assert turns(await team.run(task=answer)) == ["user", "b", "b"]


@in_a_loop
async def test_a_person_hands_back():
    a = assistant("a", to("me"), "Thanks.", handoffs=["me"])
    team = Swarm([a, UserProxyAgent("me", input_func=lambda prompt: "Blue.")], max_turns=3)
    assert turns(await team.run(task="go")) == ["user", "a", "me", "a"]
    assert a.client.requests[1][-1]["content"] == "Blue."


@in_a_loop
async def test_an_executor_runs_what_it_is_handed_and_gives_the_conversation_back(box):
    call = FunctionCall("1", "transfer_to_box", "")
    both = CreateResult(
        content=fenced("print(42)"), finish_reason="stop", usage=Usage(), tool_calls=[call]
    )
    coder = assistant("coder", both, "It is 42.", handoffs=["box"])
    result = await Swarm([coder, CodeExecutorAgent("box", box)], max_turns=3).run(task="go")
    assert turns(result) == ["user", "coder", "box", "coder"]
    assert result.messages[-2].content == "42\n"


def test_the_first_member_must_be_able_to_hand_off():
    with pytest.raises(ValueError, match="able to hand off"):
        Swarm([Echo("a")])


def test_any_name_can_be_a_target():
    targets = ["Chart Maker", "Chart_Maker", "审稿人", "作者", "x" * 99]
    assert len({Handoff(target).as_tool().name for target in targets}) == len(targets)
