import asyncio
import json

import pytest

from sandloop import (
    AgentNameConflict,
    ConfigurationError,
    FunctionCall,
    GroupChat,
    GroupChatManager,
    ScriptedModel,
)
from tests.sandloop.chats.cast import bot, executor, parrot, proxy, py


def run(agents, picks=None, method="auto", **options):
    group = GroupChat(agents, [], speaker_selection_method=method, **options)
    manager = GroupChatManager(group)
    manager.client = picks and ScriptedModel(picks)
    result = agents[0].initiate_chat(manager, message="go")
    return "".join(message["name"] for message in group.messages), manager, result


def graph(transitions, kind="allowed"):
    return {
        "allowed_or_disallowed_speaker_transitions": transitions,
        "speaker_transitions_type": kind,
    }


@pytest.fixture
def abc():
    return [*map(parrot, "abc")]


def test_every_member_hears_everything_and_max_round_counts_the_opening(abc, capsys):
    order, manager, result = run(abc, method="Round_Robin", max_round=5, send_introductions=True)
    assert (order, manager.last_speaker) == ("abcab", abc[1])
    heard = abc[2].chat_messages[manager]
    assert "\na: You are" in heard[0]["content"]
    assert [it["role"][0] + it["content"] for it in heard[1:]] == ["ugo", "ub", "ac", "ua", "ub"]
    assert "max_round=5" in result.stop_reason
    assert "Next speaker: b\n\nb (to chat_manager):" in capsys.readouterr().out


def test_a_long_repetitive_group_is_not_cut():
    agents = [parrot(name, max_consecutive_auto_reply=1000) for name in "ab"]
    assert len(run(agents, method="round_robin", max_round=1500)[0]) == 1500


def test_the_model_is_read_leniently_asked_again_and_then_passed_over(abc):
    picks = [" **C** ", "a or b", "b", "who?", "nobody", "no idea"]
    order, manager, _ = run(
        abc, picks, max_round=4, select_speaker_auto_none_template="{agentlist}"
    )
    assert order == "acbc"
    assert manager.client.requests[-1][-1]["content"] == "['a', 'b', 'c']"
    assert [it.get("name") for it in manager.client.requests[1]] == [None, "a", "c", None]


def test_graphs_and_repeats(abc):
    a, b, c = abc
    assert run(abc, **graph({a: [c], c: [b], b: []}))[0] == "acb"
    banned = graph({a: [a, b], b: [b, c], c: [c, a]}, "disallowed")
    assert run(abc, max_round=4, **banned)[0] == "acba"
    assert run([a, b], method="random", allow_repeat_speaker=False)[0] == "ab" * 5
    assert run([a, b], ["b"], max_round=3, allow_repeat_speaker=[b])[0] == "abb"


def test_a_function_picks_defers_and_ends(abc):
    a, b, c = abc

    def pick(last_speaker, groupchat):
        return {a: c, c: "round_robin", b: None}[last_speaker]

    assert run(abc, method=pick, **graph({c: [b]}))[0] == "acb"


def test_a_person_picks(abc, typed):
    typed("3", "9", "x", "q")
    assert run(abc, method="manual", max_round=4)[0] == "acab"


def test_a_subclass_picks_and_a_newcomer_may_speak(abc):
    class Growing(GroupChat):
        def select_speaker(self, last_speaker, selector):
            if len(self.agents) == 3:
                self.agents.append(parrot("d"))
            return super().select_speaker(last_speaker, selector)

    group = Growing(abc, [], 5, speaker_selection_method="round_robin")
    asyncio.run(abc[0].a_initiate_chat(GroupChatManager(group), message="go"))
    assert "".join(it["name"] for it in group.messages) == "abcda"


def test_a_call_goes_to_who_can_run_it():
    caller = bot(FunctionCall.of("f"), FunctionCall.of("f"), name="b")
    agents = [parrot("a"), caller, parrot("c"), proxy("d", function_map={"f": lambda: 1})]
    assert run(agents, method="round_robin", max_round=3)[0] == "abd"
    with pytest.raises(ValueError, match="No member can run f"):
        run(agents[:3], method="round_robin")


def test_an_idle_executor_is_not_offered_and_quoted_code_runs_once():
    runner, code = executor("x"), py("print(1)")
    coder, reviewer = bot(code, "Done. TERMINATE", name="c"), bot(f"Fine:\n{code}", name="r")
    order, manager, _ = run([runner, coder, reviewer], ["c", "r", "x", "c"])
    assert (order, runner.code_executor.ran) == ("xcrxc", ["print(1)"])
    offered = ["'x'" in request[0]["content"] for request in manager.client.requests]
    assert offered == [False, True, True, False]


def test_a_member_is_not_left_talking_to_itself():
    order, _, result = run([executor("x"), bot("Hi.", "Glad to help!", name="c")], ["unused"])
    assert (order, result.stop_reason) == ("xcc", "Nobody but c had anything to say.")


def test_code_waits_for_the_executor_before_the_word_counts():
    runner = executor("x")
    coder, reviewer = bot(py("print(1)") + "\nTERMINATE", "TERMINATE", name="c"), parrot("r")
    assert run([runner, coder, reviewer], method="round_robin")[0] == "xcrxc"
    assert runner.code_executor.ran == ["print(1)"]


def test_a_person_clears_the_history(typed):
    typed("Clear history b 1 and go on")
    agents = [proxy("a", human_input_mode="ALWAYS"), parrot("b")]
    _, manager, _ = run(agents, method="round_robin", max_round=3, enable_clear_history=True)
    assert [it["content"] for it in agents[1].chat_messages[manager]] == ["b", "and go on"]


@pytest.mark.parametrize("saved_as", [json.dumps, lambda it: "\ufeff" + json.dumps(it), list])
def test_a_group_resumes_between_a_call_and_its_result(saved_as):
    def members(*replies):
        return [proxy("a", function_map={"f": lambda: 7}), bot(*replies, name="b")]

    _, first, _ = run(members(FunctionCall.of("f")), method="round_robin", max_round=2)
    agents = members("Seven. TERMINATE")
    manager = GroupChatManager(GroupChat(agents, [], speaker_selection_method="round_robin"))
    speaker, last = manager.resume(saved_as(first.groupchat.messages))
    speaker.initiate_chat(manager, message=last, clear_history=False)
    assert [it["content"] for it in manager.groupchat.messages] == [
        "go",
        "",
        "7",
        "Seven. TERMINATE",
    ]
    assert [it["role"] for it in agents[1].client.requests[0]][1:] == ["user", "assistant", "tool"]


def test_mistakes_are_named(abc):
    a, b, c = abc
    manager = GroupChatManager(GroupChat(abc))
    tooled = {"model": "m", "base_url": "http://127.0.0.1:9/v1", "functions": [{"name": "f"}]}
    for mistake, named in [
        (lambda: GroupChat(abc, max_rounds=3), "Did you mean 'max_round'"),
        (lambda: GroupChat(abc, speaker_selection_method="roundrobin"), "'round_robin'"),
        (lambda: GroupChat(abc, **graph({a: [b]}, None)), "speaker_transitions_type"),
        (lambda: GroupChat([a, b], **graph({a: [c]})), "not one of `agents`"),
        (lambda: GroupChat(abc, allow_repeat_speaker=True, **graph({})), "cannot be combined"),
        (lambda: GroupChatManager(GroupChat(abc), llm_config=tooled), "calls no tools"),
        (lambda: run([a]), "two agents or more"),
        (lambda: run(abc), "needs an llm_config"),
        (lambda: run(abc, method=lambda *_: parrot("d")), "not a member"),
        (lambda: manager.resume("[{"), "not valid JSON"),
        (lambda: manager.resume([{"content": "", "name": it} for it in "az"]), "from 'z'"),
    ]:
        with pytest.raises(ConfigurationError, match=named):
            mistake()
    with pytest.raises(AgentNameConflict):
        GroupChat([a, parrot("a")])


def test_a_member_that_runs_its_own_tool_gets_to_report_on_it():
    both = bot(FunctionCall.of("f"), "Seven. TERMINATE", name="c", function_map={"f": lambda: 7})
    assert run([executor("x"), both], ["unused"])[2].summary == "Seven. "


def test_a_label_that_a_model_copies_from_its_prompt_is_dropped():
    runner, coder = executor("x"), bot(f"c: {py('print(1)')}", name="c")
    assert run([runner, parrot("p"), coder], method="round_robin", max_round=4)[0] == "xpcx"
    assert runner.code_executor.ran == ["print(1)"]
    unlabelled = proxy().initiate_chat(bot("c: 3", name="c"), message="go", max_turns=1)
    assert unlabelled.summary == "c: 3"


def test_a_key_is_not_shown_with_a_group_or_in_its_errors(abc):
    config = {"api_key": "sk-secret", "model": "m", "base_url": "http://127.0.0.1:9/v1"}
    with pytest.raises(ConfigurationError) as mistake:
        GroupChatManager(config)
    assert "secret" not in f"{GroupChat(abc, select_speaker_auto_llm_config=config)}{mistake.value}"
