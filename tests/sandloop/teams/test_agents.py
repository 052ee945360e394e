"""The turns of AutoGen 0.6's agents."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from sandloop import (
    ApprovalResponse,
    AssistantMessage,
    BufferedChatCompletionContext,
    CancellationToken,
    CodeExecutorAgent,
    ConfigurationError,
    Console,
    FunctionCall,
    FunctionExecutionResult,
    HeadAndTailChatCompletionContext,
    Image,
    ModelError,
    MultiModalMessage,
    RequestUsage,
    RoundRobinGroupChat,
    ScriptedModel,
    TextMessage,
    TokenLimitedChatCompletionContext,
    ToolCallExecutionEvent,
    ToolCallRequestEvent,
    UnboundedChatCompletionContext,
    UserMessage,
)
from sandloop.agents.window import fitted
from sandloop.coding import LocalCommandLineCodeExecutor
from tests.sandloop.runs.scripts import PIXEL, fenced
from tests.sandloop.teams.members import assistant, in_a_loop


class City(BaseModel):
    name: str
    people: int


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


ADD = FunctionCall.of("add", a=1, b=2)


def kinds(result):
    return [message.type.removesuffix("Event") for message in result.messages[1:]]


def sent(agent):
    return [turn["content"] for turn in agent.client.requests[-1] if turn["role"] != "system"]


@in_a_loop
async def test_calls_run_at_once_and_failures_are_results():
    both = asyncio.Barrier(2)

    async def meet() -> str:
        await both.wait()
        return "met"

    calls = [FunctionCall.of("meet"), FunctionCall.of("meet"), FunctionCall("", "add", "{")]
    summary = "{tool_name} {is_error} {result:.5}"
    agent = assistant("a", calls, tools=[meet, add], tool_call_summary_format=summary)
    result = await agent.run(task="go")
    assert result.messages[-1].content == "meet False met\nmeet False met\nadd True Error"
    assert (result.stop_reason, len(agent.client.requests)) == (None, 1)


@in_a_loop
async def test_rounds_of_calls_and_then_a_reflection_without_tools():
    options = {"tools": [add], "max_tool_iterations": 2, "reflect_on_tool_use": True}
    agent = assistant("a", ADD, ADD, "Three.", metadata={"team": "x"}, **options)
    result = await agent.run(task="go")
    assert kinds(result) == ["ToolCallRequest", "ToolCallExecution"] * 2 + ["ModelReply"]
    assert [len(tools) for tools in agent.client.tools] == [1, 1, 0]
    assert result.messages[-1].metadata == {"team": "x"}


@in_a_loop
async def test_a_structured_reply_is_asked_for_again_until_it_fits():
    right = json.dumps({"name": "Oslo", "people": 7})
    options = {"output_content_type": City, "output_content_type_format": "{name}: {people}"}
    agent = assistant("a", ADD, '{"name": "Oslo"}', right, tools=[add], **options)
    reply = (await agent.run(task="go")).messages[-1]
    assert (reply.content, reply.to_text()) == (City(name="Oslo", people=7), "Oslo: 7")
    assert (reply.type, "people: Field required" in sent(agent)[-1]) == (
        "StructuredMessage[City]",
        True,
    )
    with pytest.raises(ModelError, match="no valid City"):
        await assistant("a", "Oslo!", **options).run(task="go")


@in_a_loop
async def test_pictures_reach_the_model_and_survive_saving():
    task = MultiModalMessage(source="user", content=["What is it?", Image.from_base64(PIXEL)])
    await (agent := assistant("a", "A dot.")).run(task=task)
    await (other := assistant("a", "Red.")).load_state(
        json.loads(json.dumps(await agent.save_state()))
    )
    await other.run(task="Its colour?")
    assert sent(other) == [*sent(agent), "A dot.", "Its colour?"]
    assert sent(other)[0][1]["image_url"]["url"].endswith(PIXEL)


@in_a_loop
async def test_on_messages_and_a_token_that_reaches_a_tool():
    response = await assistant("a", ADD, tools=[add]).on_messages([], CancellationToken())
    assert (response.chat_message.content, len(response.inner_messages)) == ("3", 2)
    token, given = CancellationToken(), []

    async def wait(cancellation_token: CancellationToken) -> None:
        given.append(cancellation_token)
        token.cancel()
        await asyncio.Event().wait()

    with pytest.raises(asyncio.CancelledError):
        await assistant("a", FunctionCall.of("wait"), tools=[wait]).run(cancellation_token=token)
    assert given[0].is_cancelled()


@pytest.mark.parametrize(
    ("context", "shown"),
    [
        (BufferedChatCompletionContext(2), ["two\n\nthree"]),
        (BufferedChatCompletionContext(4), ["", "3", "two\n\nthree"]),
        (BufferedChatCompletionContext(3), ["two\n\nthree"]),
        (HeadAndTailChatCompletionContext(2, 1), ["one", "[Messages left out: 2]", "three"]),
        (
            TokenLimitedChatCompletionContext(ScriptedModel([]), token_limit=8),
            ["one\n\ntwo\n\nthree"],
        ),
    ],
)
@in_a_loop
async def test_contexts_leave_things_out_but_never_half_a_call(context, shown):
    agent = assistant("a", ADD, "ok", tools=[add], model_context=context)
    await agent.run(task="one")
    await agent.run(task=[TextMessage(source="user", content=it) for it in ("two", "three")])
    assert sent(agent) == shown


@in_a_loop
async def test_a_context_may_begin_with_autogens_messages():
    earlier = [
        UserMessage(content="Hi.", source="user"),
        AssistantMessage(content="Yo.", source="a"),
    ]
    agent = assistant("a", "ok", model_context=UnboundedChatCompletionContext(earlier))
    await agent.run(task="go")
    assert [turn["role"] for turn in agent.client.requests[0][1:]] == ["user", "assistant", "user"]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 900)), max_size=12), st.integers(0, 5000))
def test_a_call_is_dropped_only_with_its_result(steps, room):
    messages = [TextMessage(source="user", content="task")]
    for is_call, size in steps:
        result = FunctionExecutionResult("x" * size, "add", "")
        call = [
            ToolCallRequestEvent(source="a", content=[ADD]),
            ToolCallExecutionEvent(source="a", content=[result]),
        ]
        messages += call if is_call else [TextMessage(source="b", content="x" * size)]
    kept = "".join(message.type[8] for message in fitted(messages, room))
    assert not {"R", "E"} & set(kept.replace("RE", ""))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tools": [add, add]}, "named add"),
        ({"handoffs": "b"}, "are lists"),
        ({"tool_call_summary_format": "{output}"}, "may use"),
        ({"max_tool_iterations": 0}, "at least 1"),
        ({"output_content_type": dict}, "pydantic model"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ConfigurationError, match=message):
        assistant("a", "", **options)


@pytest.mark.parametrize("order", ["coder reviewer box", "coder box reviewer"])
@in_a_loop
async def test_a_block_that_a_reviewer_quotes_runs_once(box, order):
    code = "x = 6 * 7\nprint(x)"
    members = {
        "coder": assistant("coder", fenced(code), "That is all."),
        "reviewer": assistant(
            "reviewer", f"You wrote:\n{fenced(code)}\nand\n{fenced('print(x)')}", "Ok."
        ),
        "box": CodeExecutorAgent("box", box),
    }
    team = RoundRobinGroupChat([members[name] for name in order.split()], max_turns=6)
    reports = [
        it.content for it in (await team.run(task=fenced("1/0"))).messages if it.source == "box"
    ]
    assert reports == ["42\n", "There was no code to run."]


@in_a_loop
async def test_only_approved_code_in_the_given_languages_from_the_given_sources_runs(box):
    def approve(request):
        return ApprovalResponse("3" not in request.code, "No threes.")

    agent = CodeExecutorAgent(
        "box", box, sources=["a"], supported_languages=["bash"], approval_func=approve
    )
    blocks = [("a", "sh", 1), ("b", "sh", 8), ("a", "python", 9), ("a", "shell", 2), ("a", "sh", 3)]
    task = [
        TextMessage(source=who, content=fenced(f"echo {n}", language=it)) for who, it, n in blocks
    ]
    report = (await agent.run(task=task)).messages[-1]
    assert ([it.output for it in report.results], "No threes." in report.content) == (
        ["1\n", "2\n"],
        True,
    )


@in_a_loop
async def test_an_executor_with_a_model_writes_retries_and_comments(require, tmp_path):
    require("native")
    model = ScriptedModel([fenced("1/0"), fenced("print(42)"), "It is 42."])
    with LocalCommandLineCodeExecutor(work_dir=tmp_path) as executor:
        agent = CodeExecutorAgent("a", executor, model_client=model, max_retries_on_error=3)
        result = await agent.run(task="go")
    assert kinds(result) == ["CodeGeneration", "CodeExecution"] * 2 + ["ModelReply"]
    assert [it.retry_attempt for it in result.messages[1:-1]] == [0, 0, 1, 1]
    assert "ZeroDivisionError" in model.requests[1][-1]["content"]


@pytest.mark.parametrize("is_reloaded", [False, True])
@in_a_loop
async def test_a_block_that_ran_before_its_turn_was_cut_does_not_run_again(box, is_reloaded):
    box.put("log.txt", "")
    reply = "\n".join(fenced(f"open('log.txt', 'a').write('{word} ')") for word in ("one", "two"))
    token = CancellationToken()

    async def cancel_at_the_second(request):
        if "two" in request.code and not token.is_cancelled():
            token.cancel()
            await asyncio.Event().wait()
        return ApprovalResponse(True)

    def build():
        executor = CodeExecutorAgent("box", box, approval_func=cancel_at_the_second)
        return RoundRobinGroupChat([assistant("coder", reply), executor], max_turns=2)

    with pytest.raises(asyncio.CancelledError):
        await (team := build()).run(task="go", cancellation_token=token)
    if is_reloaded:
        saved = json.dumps(await team.save_state())
        await (team := build()).load_state(json.loads(saved))
    assert len((await team.run()).messages[-1].results) == 2
    assert box.get("log.txt") == b"one two "
    await team.run()
    assert box.get("log.txt") == b"one two one two ", "a new reply runs whole"


@in_a_loop
async def test_an_agent_of_ones_own_can_hand_what_it_hears_to_a_model():
    picture = MultiModalMessage(source="a", content=["Look.", Image.from_base64(PIXEL)])
    assert picture.to_model_message() == UserMessage(source="a", content=picture.content)
    heard = TextMessage(source="a", content="Hi.", models_usage=RequestUsage(prompt_tokens=1))
    assert heard.to_model_message() == UserMessage(source="a", content="Hi.")


@in_a_loop
async def test_a_reply_that_is_asked_for_again_streams_from_its_own_start(capsys):
    options = {"output_content_type": City, "model_client_stream": True}
    agent = assistant("a", "Not JSON.", '{"name": "Oslo", "people": 7}', **options)
    await Console(agent.run_stream(task="go"))
    assert 'Not JSON.\n---------- a ----------\n{"name": "Oslo", ' in capsys.readouterr().out


@in_a_loop
async def test_a_name_that_a_model_copies_from_the_others_turns_is_dropped():
    team = RoundRobinGroupChat([assistant("a", "a: one"), assistant("b", "b: two")], max_turns=2)
    assert [it.content for it in (await team.run(task="go")).messages] == ["go", "a: one", "two"]


@in_a_loop
async def test_a_reflection_in_the_form_of_a_call_is_asked_for_again():
    replies = [FunctionCall.of("add", a=1, b=2), '<tool_call>{"name": "result"}', "It is 3."]
    agent = assistant("a", *replies, tools=[add], reflect_on_tool_use=True)
    assert (await agent.run(task="go")).messages[-1].content == "It is 3."
