import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop import ConfigurationError, FunctionCall
from sandloop.models.history import NO_RESULT, for_the_wire, safe_name
from sandloop.models.prompted import as_text
from sandloop.models.templates import alternating
from tests.rig import strictness
from tests.rig.model_server import ModelServer, Response
from tests.sandloop.models.asking import ask, client_of

names = st.sampled_from(["a", "Chart Maker", "图表", "x" * 70])
ids = st.sampled_from(["", "1", "2", "call00000", "x" * 46])
texts = st.sampled_from([None, "", "text", [{"type": "text", "text": "part"}]])
calls = st.builds(FunctionCall, ids, names | st.just(""), st.sampled_from(["", "{", "[]", "{}"]))
results = st.fixed_dictionaries({"role": st.just("tool"), "tool_call_id": ids, "content": texts})
messages = st.one_of(
    st.fixed_dictionaries(
        {"role": st.sampled_from(["system", "user", "assistant", "function"]), "content": texts},
        optional={"name": names, "context": st.just({})},
    ),
    st.lists(calls, max_size=3).map(
        lambda made: {"role": "assistant", "tool_calls": [it.as_tool_call() for it in made]}
    ),
    calls.map(lambda it: {"role": "assistant", "function_call": it.as_tool_call()["function"]}),
    results,
    st.fixed_dictionaries(
        {"role": st.just("tool"), "tool_responses": st.lists(results, max_size=2)}
    ),
)

GROUP = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "name": "Chart Maker", "content": "one"},
    {"role": "user", "name": "Chart_Maker", "content": "two"},
    {"role": "assistant", "name": "图表", "content": "three"},
    {"role": "system", "content": "Who is next?"},
]


def calling(id, arguments="{}"):
    return {"role": "assistant", "tool_calls": [FunctionCall(id, "f", arguments).as_tool_call()]}


@given(st.lists(messages, min_size=1, max_size=8))
def test_any_history_becomes_valid_for_any_server(history):
    before = copy.deepcopy(history)
    wire = for_the_wire(history)

    assert strictness.objection(wire) is None
    for with_system in (True, False):
        for turns in (wire, as_text(wire)):
            fitted = alternating(turns, with_system)
            assert strictness.alternates(fitted, with_system)
            assert strictness.objection(fitted) is None
    assert history == before


@given(st.sets(st.text("a _-'é图", min_size=1), max_size=20))
def test_names_that_differ_stay_different(given_names):
    assert len({safe_name(name) for name in given_names}) == len(given_names)


def test_a_strict_server_takes_any_names_and_the_model_sees_the_real_ones():
    with ModelServer([strictness.strict("ok")]) as server:
        assert ask(client_of(server), GROUP).content == "ok"

    _, first, second, *_ = server.requests[0]["messages"]
    assert first["name"] != second["name"] == "Chart_Maker"
    assert (first["content"], second["content"]) == ("Chart Maker: one", "Chart_Maker: two")


def test_a_single_voice_is_not_labelled():
    assert for_the_wire(GROUP[:2])[1]["content"] == "one"


@pytest.mark.parametrize(
    ("system", "start"),
    [
        (True, ["Be brief.", "Chart Maker: one\n\nChart_Maker: two"]),
        (False, ["Be brief.\n\nChart Maker: one\n\nChart_Maker: two"]),
    ],
)
def test_a_server_that_wants_roles_to_alternate_is_asked_so_from_then_on(system, start):
    with ModelServer([strictness.alternating("ok", system)]) as server:
        client = client_of(server)
        ask(client, GROUP)
        server.requests.clear()
        assert ask(client, GROUP).content == "ok"

    (request,) = server.requests
    assert [it["content"] for it in request["messages"]] == [*start, "three", "Who is next?"]


def test_a_refusal_that_no_wording_cures_is_reported_and_teaches_nothing():
    refusal = Response.error(400, "The system message breaks our rules")
    with ModelServer([refusal] * 3 + ["ok"]) as server:
        client = client_of(server)
        with pytest.raises(ConfigurationError, match="breaks our rules"):
            ask(client, GROUP)
        ask(client, GROUP)
    assert server.requests[-1] == server.requests[0]


def test_a_late_result_joins_its_call_and_a_missing_one_is_said_to_be():
    wire = for_the_wire(
        [
            calling("1", '{"a": '),
            calling("1"),
            {"role": "user", "content": "Wait."},
            {"role": "tool", "tool_call_id": "1", "content": "done"},
            {"role": "tool", "tool_call_id": "gone", "content": "stray"},
        ]
    )
    contents = [None, NO_RESULT, None, "done", "Wait.", "Result of a tool: stray"]
    assert [it["content"] for it in wire] == contents


@pytest.mark.parametrize("history", [[], "Hello.", [{"role": "robot", "content": ""}]])
def test_what_is_no_history_is_refused(history):
    with pytest.raises(ConfigurationError):
        for_the_wire(history)
