"""What all teams share, on the simplest of them."""

import asyncio
from contextlib import aclosing

import pytest

from sandloop import (
    AssistantAgent,
    BaseChatAgent,
    CancellationToken,
    ConfigurationError,
    Console,
    ExternalTermination,
    FunctionCall,
    MaxMessageTermination,
    ModelError,
    Response,
    RoundRobinGroupChat,
    ScriptedModel,
    TeamError,
    TextMentionTermination,
    TextMessage,
    TimeoutTermination,
    UserProxyAgent,
)
from tests.sandloop.teams.members import Echo, assistant, in_a_loop, said, speakers


class Hanging(BaseChatAgent):
    def __init__(self):
        super().__init__("hanging")
        self.began, self.release = asyncio.Event(), asyncio.Event()

    async def on_messages(self, messages, cancellation_token):
        self.token, self.heard = cancellation_token, [it.content for it in messages]
        self.began.set()
        await self.release.wait()
        return Response(chat_message=TextMessage(source=self.name, content="at last"))


@in_a_loop
async def test_runs_carry_on_until_a_reset():
    a, b = Echo("a"), Echo("b")
    team = RoundRobinGroupChat([a, b], MaxMessageTermination(4))
    assert speakers(await team.run(task="go")) == ["user", "a", "b", "a"]
    assert speakers(await team.run()) == ["b", "a", "b", "a"]
    assert speakers(await team.run(task="more", output_task_messages=False)) == ["b", "a", "b"]
    assert b.heard == [["user", "a"], ["a"], ["a"], ["a", "user"], ["a"]]
    await team.reset()
    assert said(await team.run(task="anew"))[1] == ("a", "a 1")


@in_a_loop
async def test_a_task_from_a_members_name_takes_no_turn():
    team = RoundRobinGroupChat([Echo("user"), Echo("b")], max_turns=1)
    assert said(await team.run(task="go")) == [("user", "go"), ("user", "user 1")]


@in_a_loop
async def test_the_stream_is_the_result_and_pieces_come_only_if_asked_for():
    def add(a: int, b: int) -> int:
        return a + b

    quiet = assistant("quiet", FunctionCall.of("add", a=1, b=2), tools=[add])
    loud = assistant("loud", "one two", model_client_stream=True)
    team = RoundRobinGroupChat([quiet, loud, assistant("plain", "three")], max_turns=3)
    *items, result = [item async for item in team.run_stream(task="go")]
    pieces = [it for it in items if it.type == "ModelClientStreamingChunkEvent"]
    assert [it.content for it in pieces] == ["one", " two"]
    assert [it for it in items if it not in pieces] == result.messages
    assert [it.type for it in result.messages[1:4]] == [
        "ToolCallRequestEvent",
        "ToolCallExecutionEvent",
        "ToolCallSummaryMessage",
    ]
    heard = [(turn["name"], turn["content"]) for turn in loud.client.requests[0][1:]]
    assert heard == [("user", "go"), ("quiet", "3")], "a turn's events are not for other members"


@in_a_loop
async def test_team_events_name_each_speaker():
    team = RoundRobinGroupChat([Echo("a")], MaxMessageTermination(2, True), emit_team_events=True)
    assert [it.content for it in (await team.run(task="go")).messages] == ["go", ["a"], "a 1"]


@in_a_loop
async def test_no_team_spends_without_end():
    result = await RoundRobinGroupChat([Echo("a")]).run(task="go")
    assert (len(result.messages), "turns (100)" in result.stop_reason) == (101, True)
    polite = [assistant("a", "Thank you!"), assistant("b", "Glad to help!")]
    result = await RoundRobinGroupChat(polite, TextMentionTermination("DONE")).run(task="go")
    assert (len(result.messages), "repeats" in result.stop_reason) == (7, True)
    result = await RoundRobinGroupChat(polite, MaxMessageTermination(150)).run(task="go")
    assert len(result.messages) == 150
    never = TextMentionTermination("DONE")
    for until in (never, never | ExternalTermination(), never & MaxMessageTermination(5)):
        result = await RoundRobinGroupChat([Echo("a")], until).run(task="go")
        assert (len(result.messages), "max_turns" in result.stop_reason) == (101, True)
    answers = iter([*map(str, range(60)), "DONE"])

    async def answer(prompt):
        return next(answers)

    attended = [Echo("a"), UserProxyAgent("me", input_func=answer)]
    assert "DONE" in (await RoundRobinGroupChat(attended, never).run(task="go")).stop_reason


@in_a_loop
async def test_a_reader_can_stop_the_team_after_the_turn_that_it_has_seen():
    team = RoundRobinGroupChat([Echo("a")], switch := ExternalTermination())
    async for item in team.run_stream(task="go"):
        if getattr(item, "content", "") == "a 3":
            switch.set()
    assert said(item)[-1] == ("a", "a 3")


@in_a_loop
async def test_a_timeout_cuts_a_turn_that_hangs():
    until = TextMentionTermination("never") | TimeoutTermination(0.2)
    team = RoundRobinGroupChat([Echo("a"), hanging := Hanging()], until)
    await asyncio.sleep(0.25)  # Only the run's own time counts.
    result = await team.run(task="go")
    assert (speakers(result), "Timeout" in result.stop_reason) == (["user", "a"], True)
    assert hanging.token.is_cancelled()


@in_a_loop
async def test_a_cancelled_run_is_carried_on_with_its_counts():
    team = RoundRobinGroupChat([Echo("a"), hanging := Hanging()], MaxMessageTermination(4))
    token = CancellationToken()
    running = asyncio.create_task(team.run(task="go", cancellation_token=token))
    await hanging.began.wait()
    with pytest.raises(ValueError, match="already running"):
        await team.run(task="again")
    for refused in (team.reset(), team.load_state(await team.save_state())):
        with pytest.raises(RuntimeError, match="already running"):
            await refused
    token.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    hanging.release.set()
    assert speakers(await team.run()) == ["hanging", "a"]
    assert hanging.heard == ["go", "a 1"]


@in_a_loop
async def test_a_members_exception_is_named_and_the_turn_is_taken_again():
    def fail(_):
        raise ModelError("The server is down.")

    flaky = assistant("flaky", fail, "back")
    team = RoundRobinGroupChat([flaky], max_turns=1)
    with pytest.raises(TeamError, match="flaky failed with ModelError: The server") as raised:
        await team.run(task="go")
    assert isinstance(raised.value, RuntimeError)
    assert said(await team.run()) == [("flaky", "back")]
    assert flaky.client.requests[0] == flaky.client.requests[1]


@in_a_loop
async def test_a_paused_team_begins_no_turn():
    told = []

    class Listener(Echo):
        async def on_pause(self, cancellation_token):
            told.append("pause")

        async def on_resume(self, cancellation_token):
            told.append("resume")

    team = RoundRobinGroupChat([listener := Listener("a")], max_turns=2)
    await team.pause()
    running = asyncio.create_task(team.run(task="go"))
    await asyncio.sleep(0.02)
    assert listener.heard == []
    await team.resume()
    assert (len((await running).messages), told) == (3, ["pause", "resume"])


@in_a_loop
async def test_a_team_is_a_member_whose_run_is_one_turn():
    inner = RoundRobinGroupChat([a := Echo("a"), Echo("b")], max_turns=2, name="inner")
    team = RoundRobinGroupChat([inner, c := Echo("c")], max_turns=3)
    assert speakers(await team.run(task="go")) == ["user", *"abcab"]
    assert (a.heard, c.heard) == ([["user"], ["b", "c"]], [["user", "a", "b"]])
    await team.reset()
    assert a.heard == []


@in_a_loop
async def test_a_person_gives_feedback_during_a_run():
    answers = iter(["Shorter.", "APPROVE"])

    async def answer(prompt, cancellation_token):
        return next(answers)

    writer, person = assistant("writer", "A draft."), UserProxyAgent("user", input_func=answer)
    team = RoundRobinGroupChat([writer, person], TextMentionTermination("APPROVE"))
    result = await team.run(task="Write, until I say APPROVE.")
    assert result.stop_reason == "Text 'APPROVE' mentioned"
    assert [it.type for it in result.messages].count("UserInputRequestedEvent") == 2
    assert writer.client.requests[1][-1]["content"] == "Shorter."


@in_a_loop
async def test_a_subclass_may_wrap_a_built_in_agent():
    class Shouting(AssistantAgent):
        async def on_messages(self, messages, cancellation_token):
            reply = (await super().on_messages(messages, cancellation_token)).chat_message
            return Response(chat_message=TextMessage(source="a", content=reply.content.upper()))

    team = RoundRobinGroupChat([Shouting("a", ScriptedModel(["hello"]))], max_turns=1)
    assert said(await team.run(task="go"))[-1] == ("a", "HELLO")


@in_a_loop
async def test_a_reader_who_leaves_ends_the_run_for_the_members():
    class Tidy(Echo):
        ended = 0

        async def on_run_end(self):
            self.ended += 1

    team = RoundRobinGroupChat([RoundRobinGroupChat([tidy := Tidy("a")])])
    async with aclosing(team.run_stream(task="go")) as items:
        await anext(items)
    assert tidy.ended == 1


@in_a_loop
async def test_the_console_prints_each_message_once_and_obeys_none(capsys):
    agents = [assistant("a", "one two", model_client_stream=True), Echo("b", "\x1b]0;title\x07")]
    stream = RoundRobinGroupChat(agents, max_turns=2).run_stream(task="go")
    result = await Console(stream, output_stats=True)
    shown = capsys.readouterr().out
    assert (speakers(result), shown.count("one two"), "\x1b" in shown) == (
        ["user", *"ab"],
        1,
        False,
    )
    assert "completion tokens: 2" in shown


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: RoundRobinGroupChat([]), "one or more"),
        (lambda: RoundRobinGroupChat(Echo("a")), "must be a list"),
        (lambda: RoundRobinGroupChat([Echo("a"), Echo("a")]), "unique"),
        (lambda: RoundRobinGroupChat([Echo("a")], lambda _: True), "FunctionalTermination"),
        (lambda: RoundRobinGroupChat([Echo("a")], max_turns=0), "max_turns"),
        (lambda: RoundRobinGroupChat([Echo("a")], descripton=""), "description"),
        (lambda: RoundRobinGroupChat([Echo("a")]).run_stream(task=[]), "A task is"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(ConfigurationError, match=message):
        build()
