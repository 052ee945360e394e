import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop import CreateResult, FunctionCall, Usage
from sandloop.agents.replying.stop_word import says_stop
from tests.sandloop.chats.cast import bot, contents, executor, parrot, proxy, py


def created(content, finish_reason):
    return CreateResult(content=content, finish_reason=finish_reason, usage=Usage())


@pytest.mark.parametrize(
    ("message", "ends"),
    [
        ({"content": "TERMINATE"}, True),
        ({"content": "It is 4.\n\n**TERMINATE**\n"}, True),
        ({"content": [{"type": "text", "text": "Done. TERMINATE."}]}, True),
        ({"content": "TERMINATE", "role": "tool"}, True),
        ({"content": "I will say TERMINATE later."}, False),
        ({"content": 'When done, say "TERMINATE".'}, False),
        ({"content": "EXTERMINATE"}, False),
        ({"content": py("# TERMINATE")}, False),
        ({"content": "```sh\necho TERMINATE"}, False),
        ({"content": "exitcode: 0 (execution succeeded)\nCode output: TERMINATE"}, False),
        ({"content": "A page that ends in TERMINATE", "role": "tool"}, False),
    ],
)
def test_the_default_test(message, ends):
    assert says_stop(message) is ends


@given(st.text(st.characters(exclude_characters="`")))
def test_any_prose_ends_the_chat_only_with_the_word(prose):
    assert says_stop({"content": f"x{prose} TERMINATE"})
    assert not says_stop({"content": f"TERMINATE {prose}x"})


def test_the_word_in_a_task_or_a_stock_reply_ends_nothing():
    user, assistant = proxy(default_auto_reply="If done, say TERMINATE"), bot("a", "b", "TERMINATE")
    user.initiate_chat(assistant, message="Count, then say TERMINATE", max_turns=1)
    result = user.initiate_chat(assistant, message="Go on, then TERMINATE", clear_history=False)
    assert contents(result)[-3:] == ["b", "If done, say TERMINATE", "TERMINATE"]


@pytest.mark.parametrize("test", [None, lambda message: "TERMINATE" in message["content"]])
def test_code_runs_before_the_word_counts(test):
    user = executor(is_termination_msg=test)
    replies = [py("1/0") + "\nOutput: 8. Done. TERMINATE", py("print(1)") + "\nTERMINATE"]
    result = user.initiate_chat(bot(*replies), message="go")
    assert user.code_executor.ran == ["1/0", "print(1)"]
    assert contents(result)[2].startswith("exitcode: 1 (execution failed)\nCode output: Zero")
    assert result.summary == "exitcode: 0 (execution succeeded)\nCode output: done"


def test_a_test_that_objects_to_the_code_keeps_it_from_running():
    user = executor(is_termination_msg=lambda message: "rmtree" in message["content"])
    user.initiate_chat(bot(py("rmtree()") + "\nTERMINATE"), message="go")
    assert user.code_executor.ran == []


def test_a_final_answer_that_quotes_its_code_does_not_run_it_again():
    user = executor()
    user.initiate_chat(bot(py("print(1)"), py("print(1)") + "\nTERMINATE"), message="go")
    assert user.code_executor.ran == ["print(1)"]


def test_a_claim_of_success_after_a_failure_is_marked():
    result = executor().initiate_chat(bot(py("1/0"), "Output: 8. TERMINATE"), message="go")
    assert "last code that ran had failed" in result.stop_reason


@pytest.mark.parametrize("limit", [None, 10])
def test_thanks_for_ever_stop_within_two_turns(limit):
    user = executor(max_consecutive_auto_reply=limit)
    result = user.initiate_chat(bot(py("print(1)"), *["Glad to help!"] * 2), message="go")
    assert (result.summary, result.stop_reason[:10]) == ("Glad to help!", "Only empty")


def test_the_same_failure_brings_a_hint_and_then_a_stop():
    result = executor().initiate_chat(bot(*(py(f"{n}/0") for n in range(4))), message="go")
    hints = ["different approach" in report for report in contents(result)[2::2]]
    assert (hints, result.stop_reason[:5]) == ([False, True, True, True], "Stuck")


def test_a_loop_stops_unless_the_chat_has_its_own_limit():
    looping = parrot("a").initiate_chat(bot(*["tick", "tock"] * 9), message="go")
    assert looping.stop_reason == "The same messages kept coming back."
    by_turns = proxy().initiate_chat(bot(*["same"] * 30), message="go", max_turns=30)
    limited = parrot("a", max_consecutive_auto_reply=29)
    by_replies = limited.initiate_chat(bot(*["same"] * 30), message="go")
    in_parts = proxy(max_consecutive_auto_reply=29)
    by_parts = in_parts.initiate_chat(bot(*map(str, range(30))), message="go")
    assert [len(it.chat_history) for it in (by_turns, by_replies, by_parts)] == [60] * 3


def test_the_default_limit_is_a_hundred_in_an_async_chat_too():
    chat = parrot("a").a_initiate_chat(bot(*map(str, range(200))), message="go", silent=True)
    result = asyncio.run(chat)
    assert len(result.chat_history) == 201
    assert "max_consecutive_auto_reply=100" in result.stop_reason


def test_code_that_was_cut_off_is_asked_for_again():
    user, assistant = executor(), bot(created("```python\nprint(", "length"), py("print(2)"))
    user.initiate_chat(assistant, message="go", max_turns=1)
    assert user.last_message()["content"] == py("print(2)")
    assert "cut off" in assistant.client.requests[1][-1]["content"]


@pytest.mark.parametrize(("finish", "reason"), [("stop", "empty"), ("content_filter", "filter")])
def test_no_answer_is_tried_three_times(finish, reason):
    result = proxy().initiate_chat(bot(*[created("", finish)] * 3), message="go")
    assert contents(result) == ["go"]
    assert reason in result.stop_reason


def test_a_person_types_skips_and_exits(typed):
    typed("Hello", "Say TERMINATE", "", "exit")
    user = executor(human_input_mode="ALWAYS")
    result = user.initiate_chat(bot("a", py("print(1)"), "c"))
    assert contents(result)[:4] == ["Hello", "a", "Say TERMINATE", py("print(1)")]
    assert result.human_input == ["Hello", "Say TERMINATE", "", "exit"]
    assert user.code_executor.ran == ["print(1)"]


def test_terminate_mode_asks_at_the_limit_and_at_the_end(typed):
    prompts = typed("", "More", "")
    user = proxy(human_input_mode="TERMINATE", max_consecutive_auto_reply=1, default_auto_reply=".")
    result = user.initiate_chat(bot("a", "b", "TERMINATE", "TERMINATE"), message="go")
    assert (contents(result)[::2], len(prompts)) == (["go", ".", ".", "More"], 3)


def test_with_nobody_there_no_code_runs(typed):
    typed()
    user = executor(human_input_mode="ALWAYS")
    result = user.initiate_chat(bot(py("print(1)")), message="go")
    assert user.code_executor.ran == []
    assert "nobody was there" in result.stop_reason


def test_a_typed_reply_answers_the_pending_calls(typed):
    typed("No.", "exit")
    user = proxy(human_input_mode="ALWAYS")
    result = user.initiate_chat(bot(FunctionCall.of("f"), "Fine."), message="go")
    assert result.chat_history[2]["tool_responses"][0]["content"] == "USER INTERRUPTED"
