import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandloop import (
    BufferedChatCompletionContext,
    CodeExecutorAgent,
    ScriptedModel,
    SelectorGroupChat,
    TeamError,
    TokenUsageTermination,
)
from sandloop.conversation.selection import mentioned
from tests.sandloop.runs.scripts import fenced
from tests.sandloop.teams.members import Echo, assistant, in_a_loop, speakers

NAMES = ["coder", "coder_2", "code reviewer", "reviewer", "Chart Maker", "Chart_Maker", "审稿人"]


def team(*answers, names="abc", **options):
    model = ScriptedModel(answers)
    return SelectorGroupChat([Echo(name) for name in names], model, **options), model


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        ("  coder \n", ["coder"]),
        ("**Coder**.", ["coder"]),
        ("_coder_", ["coder"]),
        ('{"next": "coder_2"}', ["coder_2"]),
        ("coder\\_2", ["coder_2"]),
        ("`code_reviewer`", ["code reviewer"]),
        ("Chart_Maker!", ["Chart_Maker"]),
        ("It is Chart Maker", ["Chart Maker"]),
        ("下一位是审稿人吧", ["审稿人"]),
        ("coder, then reviewer", ["coder", "reviewer"]),
        ("the encoder, coders or coder_3", []),
    ],
)
def test_names_are_matched_leniently_but_whole(answer, named):
    assert mentioned(answer, NAMES) == named


WORDS = st.text("aB_- .*(\\İ审", min_size=1, max_size=8)


@settings(max_examples=40)
@given(st.lists(WORDS, min_size=1, max_size=4), WORDS)
def test_any_names_can_be_looked_for(names, text):
    assert set(mentioned(text, names)) <= set(names)
    assert all(mentioned(name, names) == [name] for name in names if name == name.strip())


@in_a_loop
async def test_two_names_or_none_get_a_retry_and_then_the_fallback():
    answers = ["?", "?", "?"], ["b or c", "nobody", " *C* "], ["?", "c", "?"]
    chat, model = team(*(it for attempts in answers for it in attempts), max_turns=3)
    assert speakers(await chat.run(task="go")) == ["user", "a", "c", "c"]
    assert model.requests[4][-1]["content"].endswith("b, c")


@in_a_loop
async def test_the_prompt_has_the_roles_the_candidates_and_the_history():
    prompt, context = "{roles}|{participants}|{history}|{{x}}{y}", BufferedChatCompletionContext(1)
    chat, model = team("b", "a", max_turns=2, selector_prompt=prompt, model_context=context)
    await chat.run(task="go")
    roles = "a: Echoes, as a.\nb: Echoes, as b.\nc: Echoes, as c."
    assert model.requests[1] == [{"role": "user", "content": roles + "|[a, c]|b: b 1|{x}{y}"}]


@in_a_loop
async def test_a_sole_candidate_costs_no_call_and_repeats_can_be_allowed():
    chat, _ = team("b", names="ab", max_turns=3)
    assert speakers(await chat.run(task="go")) == ["user", *"bab"]
    chat, _ = team("b", "b", names="ab", max_turns=2, allow_repeated_speaker=True)
    assert speakers(await chat.run(task="go")) == ["user", *"bb"]


@in_a_loop
async def test_functions_choose_or_narrow():
    async def narrow(thread):
        return ["b", "c"]

    def choose(thread):
        return "a" if thread[-1].source != "a" else None

    chat, _ = team("a, or c", max_turns=3, selector_func=choose, candidate_func=narrow)
    assert speakers(await chat.run(task="go")) == ["user", *"aca"]
    with pytest.raises(TeamError, match="must choose from: a, b, c"):
        await team(selector_func=lambda thread: "z")[0].run(task="go")


@in_a_loop
async def test_the_selectors_tokens_count():
    chat, _ = team("a", "b", termination_condition=TokenUsageTermination(max_completion_token=2))
    assert speakers(await chat.run(task="go")) == ["user", *"ab"]


@in_a_loop
async def test_an_executor_with_no_code_is_never_chosen(box):
    coder = assistant("coder", "Let me think.", fenced("print(42)"), "It is 42.")
    model = ScriptedModel([])
    chat = SelectorGroupChat([CodeExecutorAgent("box", box), coder], model, max_turns=5)
    assert speakers(await chat.run(task="go")) == [
        "user",
        "coder",
        "coder",
        "box",
        "coder",
        "coder",
    ]
    assert model.requests == []
