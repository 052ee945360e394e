import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop import ConfigurationError, FunctionCall
from sandloop.models.lenient_json import find_json
from sandloop.models.prompted import find_calls
from sandloop.tools import run_call
from tests.rig import strictness
from tests.rig.model_server import Call, Events, ModelServer, Reply, Response
from tests.sandloop.models.asking import ADD, HELLO, ask, client_of

SUM = {"a": 1, "b": 2}
WRITTEN = json.dumps({"name": "add", "arguments": SUM})
IN_PIECES = ['{"a": 1,', ' "b": 2}', ""]
TOOLS = [ADD.schema["function"]]
both_ways = pytest.mark.parametrize("stream", [True, False])


def gists(calls):
    return [(call.name, json.loads(call.arguments)) for call in calls]


def chunk(finish_reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


def after_running(history, result):
    outcomes = [asyncio.run(run_call({"add": ADD}, call)) for call in result.tool_calls]
    return [*history, result.as_message(), *(it.as_message() for it in outcomes)]


@both_ways
def test_calls_with_null_content(stream):
    with ModelServer([[Call("add", SUM), Call("add", {"a": 3, "b": 4})]]) as server:
        result = ask(client_of(server, stream=stream), tools=[ADD])

    assert server.requests[0]["tools"] == [ADD.schema]
    assert ("stream_options" in server.requests[0]) == stream
    assert (result.content, result.finish_reason) == ("", "tool_calls")
    assert gists(result.tool_calls) == [("add", SUM), ("add", {"a": 3, "b": 4})]
    assert not result.usage.estimated


def test_null_content_without_calls_and_a_filtered_reply():
    null = Response(200, {"choices": [{"message": {"content": None}}]})
    with ModelServer([null, Reply("", "content_filter")]) as server:
        results = [ask(client_of(server)) for _ in range(2)]
    assert [(it.content, it.finish_reason) for it in results] == [
        ("", "stop"),
        ("", "content_filter"),
    ]


@pytest.mark.parametrize(
    ("deltas", "count"),
    [
        (
            [{"function_call": {"name": "add"}}, {"function_call": {"arguments": json.dumps(SUM)}}],
            1,
        ),
        ([{"tool_calls": [{"id": n, "function": json.loads(WRITTEN)}]} for n in "ab"], 2),
        ([{"tool_calls": [{"function": json.loads(WRITTEN)}] * 2}], 2),
        ([{"tool_calls": [{"function": json.loads(WRITTEN)}]}] * 2, 2),
        ([{"function_call": {"name": "add", "arguments": it}} for it in IN_PIECES], 1),
    ],
    ids=["function_call", "no index", "no index or id", "apart", "name repeated"],
)
def test_calls_as_other_servers_stream_them(deltas, count):
    with ModelServer([Events([*(chunk(**it) for it in deltas), chunk("stop")])]) as server:
        result = ask(client_of(server), tools=TOOLS)
    assert gists(result.tool_calls) == [("add", SUM)] * count
    assert len({call.id for call in result.tool_calls} - {""}) == count


@pytest.mark.parametrize("arguments", ["", '{"a": 1, "b', "one and two", "[1, 2]"])
def test_broken_arguments_get_an_error_and_later_requests_are_valid(arguments):
    with ModelServer([Call("add", arguments), strictness.strict("ok")]) as server:
        client = client_of(server)
        history = after_running(HELLO, ask(client, tools=[ADD]))
        assert ask(client, history, tools=[ADD]).content == "ok"
    assert history[-1]["content"].startswith("Error: add was not run.")


def test_arguments_with_real_line_breaks_are_replayed_whole():
    with ModelServer([Call("add", '{"a": "1\n", "b": 2}'), strictness.strict("ok")]) as server:
        ask(client_of(server), after_running(HELLO, ask(client_of(server), tools=[ADD])))
    (call,) = server.requests[1]["messages"][1]["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"a": "1\n", "b": 2}


@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_a_call_cut_off_before_its_arguments_is_not_one_that_needs_none(reason):
    with ModelServer([Reply(calls=[Call("wipe", "")], finish_reason=reason)]) as server:
        (call,) = ask(client_of(server), tools=[ADD]).tool_calls
    assert asyncio.run(run_call({"wipe": lambda: "wiped"}, call)).is_error


def test_parameters_about_tools_go_only_with_tools():
    with ModelServer(["ok"]) as server:
        client = client_of(server, parallel_tool_calls=False)
        ask(client)
        ask(client, tools=[ADD], tool_choice=ADD)
    assert not server.requests[0].keys() & {"tools", "parallel_tool_calls"}
    assert server.requests[1]["tool_choice"] == {"type": "function", "function": {"name": "add"}}
    assert server.requests[1]["parallel_tool_calls"] is False


def test_a_bad_schema_is_not_taken_for_a_lack_of_tools():
    refusal = Response.error(400, "Invalid schema", param="tools[0].function.parameters")
    with ModelServer([refusal, "ok"]) as server, pytest.raises(ConfigurationError, match="schema"):
        ask(client_of(server), tools=[ADD])


def test_a_model_without_tools_is_prompted_for_calls():
    heard = []
    made_up = Reply(f"<tool_call>{WRITTEN}</tool_call> The result is 99.", hang=True)
    with ModelServer([strictness.without_tools(made_up, "It is 3.")]) as server:
        client = client_of(server)
        called = ask(client, tools=[ADD], on_text=heard.append)
        answer = ask(client, after_running(HELLO, called), tools=[ADD], on_text=heard.append)

    assert (called.content, gists(called.tool_calls)) == ("", [("add", SUM)])
    assert heard == [answer.content] == ["It is 3."]
    _refused, _, last = server.requests
    system, _, call, result = last["messages"]
    assert "Add two numbers." in system["content"]
    assert WRITTEN in call["content"]
    assert result["role"] == "user" and "Result of add: 3" in result["content"]


@pytest.mark.parametrize("sloppy", ["<tool_call>add one and two", '<tool_call>{"name": "Adds"}'])
def test_an_unreadable_call_is_asked_for_again_under_a_schema(sloppy):
    with ModelServer([sloppy, WRITTEN]) as server:
        result = ask(client_of(server, model_info={"function_calling": False}), tools=[ADD])

    assert gists(result.tool_calls) == [("add", SUM)]
    assert [it.get("response_format", {}).get("type") for it in server.requests] == [
        None,
        "json_schema",
    ]
    assert result.usage.completion_tokens == len(f"{sloppy} {WRITTEN}".split())


@pytest.mark.parametrize(
    ("text", "called"),
    [('<tool_call>{"name": "weather"}', ["weather"]), ("No <tool_call> is needed.", [])],
)
def test_a_model_is_not_forced_to_call_a_tool_that_it_did_not_mean(text, called):
    with ModelServer([text, WRITTEN]) as server:
        result = ask(client_of(server, model_info={"function_calling": False}), tools=[ADD])
    assert [call.name for call in result.tool_calls] == called


def test_a_prompted_model_that_goes_in_circles_is_made_to_answer():
    history = HELLO
    with ModelServer([strictness.without_tools(WRITTEN, WRITTEN, WRITTEN, "3")]) as server:
        client = client_of(server)
        while (result := ask(client, history, tools=[ADD])).tool_calls:
            history = after_running(history, result)
    assert (result.content, len(history)) == ("3", 5)


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>{WRITTEN}",
        f"<tool_call>[{WRITTEN}]</tool_call>",
        f"<tool_call>{WRITTEN[:-1]}</tool_call>",
        f"```json\n{WRITTEN}\n```\nThe answer is {{'name': 'add'}}.",
        f"{WRITTEN}\n{WRITTEN}",
        "{'tool': 'add', 'args': {'a': 1, 'b': 2,},}",
        '{name: "add", a: 1, b: 2}',
        '{"add": {"a": 1, "b": 2}}',
        json.dumps({"tool_calls": [FunctionCall.of("add", **SUM).as_tool_call()]}),
        "`add(a=1, b=2)`",
        "<tool_call>```python\nadd(a=1, b=2)\n```</tool_call>",
    ],
)
def test_sloppy_calls_are_read(text):
    said, calls = find_calls(text, TOOLS)
    assert (said, gists(calls)) == ("", [("add", SUM)])


@pytest.mark.parametrize(
    "text",
    [
        "You could use add(a=1, b=2).",
        '{"name": "Ada", "arguments": 3}',
        f"```python\nrequest = {WRITTEN}\n```",
        '{"name": "add", "arguments": {"a": 1 < 2}}',
        json.dumps(TOOLS),
        '{"a": ' * 20_000,
        "[{'" * 20_000,
    ],
    ids=range(7),
)
def test_what_only_looks_like_a_call_is_text(text):
    assert find_calls(text, TOOLS) == (text, [])


@pytest.mark.parametrize("value", ["echo `date`", "Run:\n```python\nx = {}\n```\n<tool_call>."])
@pytest.mark.parametrize("form", ['{{"name": "add", "a": "{}"}}', 'add(a="""{}""")'])
def test_code_inside_an_argument_is_kept(form, value):
    assert gists(find_calls(form.format(value), TOOLS)[1]) == [("add", {"a": value})]


def test_several_calls_are_taken_only_to_one_tool():
    calls = [{"name": name, "arguments": {"a": n}} for n, name in enumerate(["add", "pay", "add"])]
    _, found = find_calls(json.dumps(calls), [*TOOLS, {"name": "pay"}])
    assert gists(found) == [("add", {"a": 0}), ("add", {"a": 2})]


def test_a_call_that_was_cut_off_is_not_completed():
    assert find_calls(WRITTEN[:-2], TOOLS, finished=False)[1] == []
    _, (call,) = find_calls(f"<tool_call>{WRITTEN[:-2]}", TOOLS, finished=False)
    assert "not valid JSON" in asyncio.run(run_call({"add": ADD}, call)).content


def test_a_prompted_model_with_no_call_to_make_still_answers_in_json():
    with ModelServer([strictness.without_tools("It is 3.", '{"sum": 3}')]) as server:
        assert ask(client_of(server), tools=[ADD], json_output=True).content == '{"sum": 3}'
    assert "response_format" in server.requests[-1]


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("a{}[]'\"\\<`\n"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("k}"), inner, max_size=2),
    max_leaves=4,
)


@given(values, st.sampled_from([json.dumps, repr]), st.text("it's {so} [1]\n", max_size=8))
def test_json_is_found_among_prose_in_either_spelling(value, spell, prose):
    text = f"Here: {spell({'key': value})} {prose}"
    assert next(find_json(text)).value == {"key": value}


@given(st.text("{}[]\"':,a1 \\"))
def test_no_text_breaks_the_reader(text):
    assert isinstance(find_calls(f'<tool_call>{{"name": "add", {text}', TOOLS)[0], str)


@pytest.mark.parametrize(
    ("said", "parameter"),
    [
        ("This model does not support tool_choice", {"tool_choice": "required"}),
        ("Parallel tool calls are not supported", {"parallel_tool_calls": True}),
    ],
)
def test_a_refused_parameter_is_not_taken_for_a_lack_of_tools(said, parameter):
    refusing = ModelServer([Response.error(400, said), "ok"])
    with refusing as server, pytest.raises(ConfigurationError, match=said):
        ask(client_of(server, **parameter), tools=[ADD])


def test_a_signature_goes_back_to_the_server_that_gave_it_and_a_lost_one_is_stood_in_for():
    signature = {"google": {"thought_signature": "abc"}}
    call = {"id": "1", "function": json.loads(WRITTEN), "extra_content": signature}

    def gemini(request):
        if extra := request["messages"][1]["tool_calls"][0].get("extra_content"):
            return extra["google"]["thought_signature"]
        said = "Function call is missing a thought_signature in functionCall parts."
        return Response(400, [{"error": {"message": said}}])

    with ModelServer([Events([chunk("stop", tool_calls=[call])]), gemini]) as server:
        client = client_of(server)
        history = after_running(HELLO, ask(client, tools=[ADD]))
        assert ask(client, history).content == "abc"
        assert ask(client_of(server), history).content == "skip_thought_signature_validator"
    assert "abc" not in json.dumps(history)
