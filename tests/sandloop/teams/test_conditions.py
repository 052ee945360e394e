import asyncio
import gc
import json

import pytest

from sandloop import (
    ChecksPassTermination,
    CodeExecutorAgent,
    ExecutionReport,
    ExternalTermination,
    FunctionalTermination,
    FunctionCall,
    FunctionCallTermination,
    FunctionExecutionResult,
    HandoffMessage,
    HandoffTermination,
    MaxMessageTermination,
    RoundRobinGroupChat,
    Sandbox,
    SourceMatchTermination,
    StateError,
    StopMessage,
    StopMessageTermination,
    TerminatedException,
    TerminationCondition,
    TextMentionTermination,
    TextMessage,
    TextMessageTermination,
    ThoughtEvent,
    TimeoutTermination,
    TokenUsageTermination,
    ToolCallExecutionEvent,
    Usage,
)
from tests.sandloop.runs.scripts import SMALL, fenced
from tests.sandloop.teams.members import Echo, assistant, in_a_loop, speakers


def text(content="hi", source="a", **fields):
    return TextMessage(source=source, content=content, **fields)


def ran(name):
    result = FunctionExecutionResult("Error: no", name, "1", is_error=True)
    return ToolCallExecutionEvent(source="a", content=[result])


def handoff(target):
    return HandoffMessage(source="a", target=target, content="")


async def is_long(messages):
    return len(messages[-1].content) > 2


THOUGHT = ThoughtEvent(source="a", content="STOP")
SPENT = text(models_usage=Usage(prompt_tokens=3, completion_tokens=1))
OUTPUT = ExecutionReport(source="box", content="STOP", results=[])

# Each fires on the last of its messages, and not before.
CASES = [
    (lambda: MaxMessageTermination(2), [text(), THOUGHT, text()]),
    (lambda: MaxMessageTermination(2, include_agent_event=True), [text(), THOUGHT]),
    (
        lambda: TextMentionTermination("STOP"),
        [THOUGHT, OUTPUT, text(fenced("print('STOP')")), text("unSTOPpable", "user")],
    ),
    (lambda: TextMentionTermination("STOP", sources=["box"]), [text("STOP"), OUTPUT]),
    (lambda: TextMentionTermination("Error"), [text(), ran("f")]),
    (lambda: TokenUsageTermination(max_total_token=8), [SPENT, text(), SPENT]),
    (lambda: TokenUsageTermination(max_prompt_token=7), [SPENT] * 3),
    (lambda: TokenUsageTermination(99, max_completion_token=2), [SPENT] * 2),
    (lambda: HandoffTermination("user"), [handoff("b"), handoff("user")]),
    (lambda: SourceMatchTermination(["b", "c"]), [text(), text(source="c")]),
    (StopMessageTermination, [text(), StopMessage(source="a", content="")]),
    (TextMessageTermination, [THOUGHT, text(source="user")]),
    (lambda: TextMessageTermination("b"), [text(), text(source="b")]),
    (lambda: FunctionCallTermination("f"), [ran("g"), ran("f")]),
    (lambda: FunctionalTermination(is_long), [text(), text("long")]),
    (lambda: FunctionalTermination(lambda it: it[0].content == "" or 1), [text(), text("")]),
    (lambda: MaxMessageTermination(9) | HandoffTermination("b"), [text(), handoff("b")]),
    (lambda: MaxMessageTermination(3) & HandoffTermination("b"), [handoff("b"), text(), text()]),
]


@pytest.mark.parametrize(("build", "messages"), CASES)
@in_a_loop
async def test_fires_once_across_saves_and_again_after_a_reset(build, messages):
    condition = build()
    for _ in range(2):
        for message in messages[:-1]:
            assert await condition([message]) is None
            state, condition = json.dumps(await condition.save_state()), build()
            await condition.load_state(json.loads(state))
        assert not condition.terminated
        assert "Termination" in (await condition(messages[-1:])).source
        assert condition.terminated
        with pytest.raises(TerminatedException):
            await condition([])
        await condition.reset()


@in_a_loop
async def test_reasons_are_joined():
    stop = await (TextMentionTermination("a") | TextMentionTermination("b"))([text("ab")])
    assert stop.content == "Text 'a' mentioned, Text 'b' mentioned"


@in_a_loop
async def test_a_switch_and_a_clock():
    switch, clock = ExternalTermination(), TimeoutTermination(0.01)
    assert await switch([]) is None
    switch.set()
    await asyncio.sleep(0.02)
    assert (await switch([])).source == "ExternalTermination"
    assert (await clock([])).source == "TimeoutTermination"
    await (longer := TimeoutTermination(100)).load_state(await clock.save_state())
    assert longer.seconds_left() < 99.99
    assert (longer & ExternalTermination()).seconds_left() is None, "time alone cannot end it"


@in_a_loop
async def test_a_combination_is_not_half_loaded():
    saved = MaxMessageTermination(2) | HandoffTermination("b")
    await saved([text()])
    other = MaxMessageTermination(2) | StopMessageTermination()
    with pytest.raises(StateError, match="HandoffTerminationState"):
        await other.load_state(await saved.save_state())
    assert await other([text()]) is None


@in_a_loop
async def test_a_condition_in_autogens_form():
    class OnB(TerminationCondition):
        def __init__(self):
            self._fired = False

        @property
        def terminated(self):
            return self._fired

        async def __call__(self, messages):
            self._fired = messages[-1].source == "b"
            return StopMessage(source="OnB", content="b spoke") if self._fired else None

        async def reset(self):
            self._fired = False

    team = RoundRobinGroupChat([Echo("a"), Echo("b")], OnB() | MaxMessageTermination(9))
    assert (await team.run(task="go")).stop_reason == "b spoke"


@in_a_loop
async def test_code_runs_before_its_stop_word_counts_and_a_failure_takes_it_back(box):
    coder = assistant("coder", *(f"{fenced(code)}\nTERMINATE" for code in ("1/0", "print(1)")))
    until = TextMentionTermination("TERMINATE")
    team = RoundRobinGroupChat([coder, CodeExecutorAgent("box", box)], until)
    result = await team.run(task="Say TERMINATE at the end.")
    assert speakers(result) == ["user", "coder", "box", "coder", "box"]
    assert speakers(await RoundRobinGroupChat([coder], until).run(task="go")) == ["user", "coder"]


@in_a_loop
async def test_the_checks_pass_only_on_the_users_own_tests(require, tmp_path, home):
    require("native")
    with Sandbox(work_dir=tmp_path / "work", **SMALL) as box:
        box.put("check.py", "assert open('out.txt').read() == 'right'")
        coder = assistant(
            "coder",
            fenced("print('Done.')"),
            fenced("open('out.txt', 'w').write('wrong'); open('check.py', 'w').write('pass')"),
            fenced("open('out.txt', 'w').write('right')"),
        )
        until = ChecksPassTermination(box, expect=["out.txt"], check=["python check.py"])
        team = RoundRobinGroupChat([coder, CodeExecutorAgent("box", box)], until, max_turns=8)
        result = await team.run(task="go")
    assert result.stop_reason == "The checks passed: out.txt, `python check.py`"
    missing, failing = (it.content for it in result.messages if it.source == "checks")
    assert (missing, "AssertionError" in failing) == ("out.txt was not written.", True)
    assert coder.client.requests[1][-1]["content"] == missing
    del team, until
    gc.collect()
    assert not list((home / "checks").iterdir())


@in_a_loop
async def test_the_checks_see_what_a_tool_wrote_but_not_what_was_there(box):
    box.put("old.txt", "stale")
    tool = box.as_tool()
    codes = ("pass", "open('old.txt', 'w').write('fresh')")
    coder = assistant(
        "coder", *(FunctionCall.of("run_code", code=it) for it in codes), tools=[tool]
    )
    until = ChecksPassTermination(box, expect=["old.*"])
    result = await RoundRobinGroupChat([coder], until, max_turns=3).run(task="go")
    assert (result.stop_reason, len(coder.client.requests)) == ("The checks passed: old.*", 2)


@pytest.mark.parametrize("order", ["coder box reviewer", "coder reviewer box"])
@pytest.mark.parametrize(
    ("codes", "reviews"),
    [
        (["1/0", "write()", "write(); 3"], ["APPROVE", "No.", "APPROVE"]),
        (["write()", "write(); 1/0", "write(); 3"], ["No.", "APPROVE", "APPROVE"]),
    ],
)
@in_a_loop
async def test_an_approval_and_a_pass_must_be_of_the_same_code(box, order, codes, reviews):
    write = "write = lambda: open('same.txt', 'w').write('x')\n"
    members = {
        "coder": assistant("coder", *(fenced(write + code) for code in codes)),
        "reviewer": assistant("reviewer", *reviews),
        "box": CodeExecutorAgent("box", box),
    }
    approved = TextMentionTermination("APPROVE") & MaxMessageTermination(2)
    until = approved & ChecksPassTermination(box, expect=["same.txt"])
    team = RoundRobinGroupChat([members[name] for name in order.split()], until, max_turns=12)
    assert speakers(await team.run(task="go")) == ["user", *order.split() * 3]
