import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop import (
    CodeExecutorAgent,
    MagenticOneGroupChat,
    OpenAIChatCompletionClient,
    ScriptedModel,
)
from sandloop.teams.ledger import Ledger, read
from tests.rig.model_server import ModelServer
from tests.sandloop.runs.scripts import fenced
from tests.sandloop.teams.members import Echo, assistant, in_a_loop, ledger, said, speakers

LEAD = "MagenticOneOrchestrator"
GO_ON = Ledger(is_stalled=False, next_speaker="b", instruction="Go on.")


def team(*answers, members=None, **options):
    model = ScriptedModel(["FACTS", "PLAN", *answers])
    return MagenticOneGroupChat(members or [Echo("a"), Echo("b")], model, **options), model


@in_a_loop
async def test_plans_instructs_and_answers():
    chat, model = team(ledger("b", instruction="Count."), ledger(done=True), "Seven.")
    result = await chat.run(task="THE TASK")
    assert said(result)[2:] == [(LEAD, "Count."), ("b", "b 1"), (LEAD, "Seven.")]
    assert all(word in result.messages[1].content for word in ("FACTS", "PLAN", "Echoes, as a"))
    assert result.stop_reason == "So it is"
    assert all("THE TASK" in str(request) for request in model.requests)


@in_a_loop
async def test_a_model_is_not_allowed_to_call_a_task_done_before_anyone_has_worked_on_it():
    with ModelServer(["FACTS", "PLAN", ledger(), ledger(done=True), "Done."]) as server:
        async with OpenAIChatCompletionClient("m", base_url=server.base_url) as client:
            await MagenticOneGroupChat([Echo("a")], client).run(task="go")
    shapes = [json.dumps(request["response_format"]) for request in server.requests[2:4]]
    assert ['"enum": [false]' in shape for shape in shapes] == [True, False]


@in_a_loop
async def test_stalls_lead_to_a_new_plan_and_members_who_begin_afresh():
    stall, members = ledger(stalled=True), [Echo("a"), Echo("b")]
    steps = [stall, ledger(), stall, stall, "NEW FACTS", "NEW PLAN", ledger(), ledger(done=True)]
    chat, model = team(*steps, "Done.", members=members, max_stalls=2)
    result = await chat.run(task="THE TASK")
    assert [text for source, text in said(result) if source == "a"] == ["a 1", "a 2", "a 3", "a 1"]
    assert members[0].heard == [[LEAD, LEAD]]
    latest = str(model.requests[-1])
    assert ("NEW PLAN" in latest, "THE TASK" in latest, "a 3" in latest) == (True, True, False)


@in_a_loop
async def test_out_of_rounds_there_is_still_an_answer_and_a_follow_up_is_planned_anew():
    chat, _ = team(ledger(), "Partly.", "FACTS", "PLAN", ledger(done=True), "All.", max_turns=1)
    with pytest.raises(ValueError, match="Give it one"):
        await chat.run()
    result = await chat.run(task="go")
    assert (said(result)[-1], "turns (1)" in result.stop_reason) == ((LEAD, "Partly."), True)
    assert speakers(await chat.run(task="more")) == ["user", LEAD, LEAD]


@in_a_loop
async def test_a_model_that_gives_no_ledger_gets_ten_attempts_and_then_one():
    chat, model = team(*["Sure!"] * 11, "No idea.", max_turns=2)
    assert speakers(await chat.run(task="go")) == ["user", LEAD, LEAD, "a", LEAD, "b", LEAD]
    assert len(model.requests) == 14


@in_a_loop
async def test_code_runs_before_the_task_counts_as_done_and_a_plans_code_never_does(box):
    members = [CodeExecutorAgent("box", box), assistant("coder", fenced("print(42)"))]
    steps = [ledger("box"), ledger(done=True), ledger(done=True), "42."]
    model = ScriptedModel(["FACTS", fenced("print('a sketch')"), *steps])
    result = await MagenticOneGroupChat(members, model).run(task="go")
    assert speakers(result) == ["user", LEAD, LEAD, "coder", "box", LEAD]
    assert result.messages[-2].content == "42\n"


@pytest.mark.parametrize(
    "text",
    [
        f"Here it is:\n```json\n{ledger('b')}\n```\nHope that helps {{",
        ledger("b")[:-2],
        ledger("b").replace('"', "'").replace("false", "False").replace("true", "True"),
        f'{{"ledger": {ledger("**B**")}}}',
        '{"is_request_satisfied": "no", "next_speaker": "b", "instruction_or_question": "Go on."}',
        "- **Is request satisfied**: No\n- Next speaker: b\n- instruction_or_question: Go on.",
    ],
)
def test_sloppy_ledgers_are_read(text):
    assert read(text, ["a", "b"]) == GO_ON


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[" * 100_000,
        '{"a":' * 100_000,
        ledger("nobody"),
        ledger("a or b"),
        '"is_request_satisfied": true only if the task is completely done, else false',
        '{"is_request_satisfied": {"reason": "true enough"}}',
    ],
    ids=lambda text: text[:20],
)
def test_what_says_nothing_is_no_ledger(text):
    assert read(text, ["a", "b"]) is None


@given(st.integers(0, 400), st.integers(0, 40), st.text('{}[]":,\\ \nnul1', max_size=6))
def test_damage_never_raises_or_makes_a_task_done(at, length, patch):
    text = ledger("b")
    step = read(text[:at] + patch + text[at + length :], ["a", "b"])
    assert step is None or not step.is_satisfied


def test_an_instruction_that_is_worded_as_the_reason_is_taken():
    assert read(ledger(instruction=""), ["a", "b"]).instruction == "So it is"


@in_a_loop
async def test_the_final_answer_is_asked_for_with_what_the_code_printed(box):
    model = ScriptedModel(["It is 401.", "Plan.", ledger(), *[ledger(done=True)] * 2, "391."])
    members = [assistant("a", fenced("print(17 * 23)")), CodeExecutorAgent("box", box)]
    await MagenticOneGroupChat(members, model).run(task="Multiply.")
    assert model.requests[-1][-1]["content"].endswith("guess:\n391")
