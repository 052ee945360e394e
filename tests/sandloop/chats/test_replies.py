import asyncio
import time
from typing import Annotated

import pytest
from pydantic import BaseModel

from sandloop import Agent, ConfigurationError, ConversableAgent, FunctionCall, register_function
from tests.sandloop.chats.cast import Recorder, bot, contents, executor, parrot, proxy, py

ASKED = [{"role": "user", "content": "go"}]


def saying(text):
    return lambda recipient, messages, sender, config: (True, text)


def test_each_kind_of_trigger():
    a, b = parrot("a"), proxy("b")
    triggers = [a, "a", lambda sender: sender is a, [None, "a"], type(b), Agent, None]
    matched = []
    for trigger in triggers:
        agent = parrot("no")
        agent.register_reply(trigger, saying("yes"))
        matched.append([agent.generate_reply(ASKED, it) == "yes" for it in (a, b, None)])
    assert ["".join(str(int(it)) for it in row) for row in matched] == [
        *("100", "100", "100", "101", "010", "110", "001")
    ]


@pytest.mark.parametrize(("position", "reply"), [(0, "mine"), (1, "mine"), (2, None)])
def test_position_two_is_just_after_the_termination_check(position, reply):
    agent = bot()
    agent.register_reply(None, lambda a, m, s, c: (True, "mine"), position)
    assert agent.generate_reply([{"content": "TERMINATE"}]) == reply


def test_built_in_steps_can_be_called_excluded_and_replaced():
    agent = bot("one", "two", default_auto_reply="stock")
    assert agent.generate_oai_reply(ASKED) == (True, "one")
    assert agent.generate_reply(ASKED, exclude=[ConversableAgent.generate_oai_reply]) == "stock"
    agent.register_reply(None, ConversableAgent.generate_oai_reply, remove_other_reply_funcs=True)
    assert agent.generate_reply([{"content": "TERMINATE"}]) == "two"
    agent.replace_reply_func(ConversableAgent.generate_oai_reply, saying("new"))
    assert agent.generate_reply(ASKED) == "new"


def test_config_is_a_copy_that_reset_renews():
    def tally(recipient, messages, sender, config):
        config.append(1)
        return True, str(len(config))

    agent = parrot("a")
    agent.register_reply(None, tally, config=[])
    counts = [agent.generate_reply(ASKED), agent.generate_reply(ASKED), agent.reset()]
    assert [*counts, agent.generate_reply(ASKED)] == ["1", "2", None, "1"]


def test_an_async_reply_function_can_be_kept_out_of_blocking_chats():
    async def reply(recipient, messages, sender, config):
        return True, "async"

    agent = parrot("plain")
    agent.register_reply(None, reply, ignore_async_in_sync_chat=True)
    assert agent.generate_reply(ASKED) == "plain"
    assert asyncio.run(agent.a_generate_reply(ASKED)) == "async"


def test_a_callback_that_returns_the_wrong_thing_is_told_so():
    agent = parrot("a")
    agent.register_reply(None, lambda *_: "hi")
    with pytest.raises(ConfigurationError, match=r"must return \(True, reply\)"):
        agent.generate_reply(ASKED)
    agent.register_hook("process_all_messages_before_reply", lambda messages: None)
    with pytest.raises(ConfigurationError, match="returned None"):
        agent.generate_reply(ASKED)


def test_hooks_change_what_the_model_sees_and_not_what_is_stored():
    user, assistant = proxy(), bot("TERMINATE", system_message="Old.")
    assistant.update_system_message("New.")
    user.register_hook("process_message_before_send", lambda **given: given["message"].upper())
    assistant.register_hook("process_last_received_message", lambda text: text + "?")
    assistant.register_hook("process_all_messages_before_reply", lambda messages: messages * 2)
    user.initiate_chat(assistant, message="go")
    assert [it["content"] for it in assistant.client.requests[0]] == ["New.", "GO?", "GO?"]
    assert assistant.chat_messages[user][0]["content"] == "GO"


class Money(BaseModel):
    amount: int


def test_stacked_decorators_offer_and_run_a_tool():
    user, assistant = proxy(), bot(FunctionCall.of("twice", money={"amount": 2}), "TERMINATE")

    @user.register_for_execution()
    @assistant.register_for_llm(name="twice", description="Doubles.")
    def double(money: Annotated[Money, "The sum"]) -> Money:
        return Money(amount=money.amount * 2)

    _, call, answer, _ = user.initiate_chat(assistant, message="go").chat_history
    assert assistant.llm_config["tools"][0]["function"]["name"] == "twice"
    assert assistant.client.tools[0] == assistant.llm_config["tools"]
    assert (call["content"], call["role"], "name" in call) == ("", "assistant", False)
    assert answer == {
        "role": "tool",
        "name": "user",
        "content": '{"amount":4}',
        "tool_responses": [
            {"role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": '{"amount":4}'}
        ],
    }
    assert user.function_map["twice"] is double


def test_tools_are_replaced_and_removed():
    user, assistant = proxy(), bot()

    def f(x: int): ...

    with pytest.raises(ValueError, match="needs a `description`"):
        assistant.register_for_llm()(f)
    with pytest.raises(AssertionError, match="no llm_config"):
        user.register_for_llm(description="F.")(f)
    register_function(f, caller=assistant, executor=user, description="F.")
    with pytest.warns(UserWarning, match="being replaced"):
        assistant.register_for_llm(description="G.")(f)
    assert [it["function"]["description"] for it in assistant.llm_config["tools"]] == ["G."]
    assistant.update_tool_signature("f", is_remove=True)
    user.register_function({"f": None})
    assert "tools" not in assistant.llm_config and not user.can_execute_function("f")


def test_a_legacy_call_and_an_override_of_execute_function():
    user = proxy(function_map={"pair": lambda x: [x, x]})
    call = {"name": "pair", "arguments": '{"x": "a"}'}
    answer = user.generate_reply([{"function_call": call}])
    assert answer == {"role": "function", "name": "pair", "content": "['a', 'a']"}
    user.execute_function = lambda func_call: (False, {"content": "Refused."})
    assert user.generate_reply([{"function_call": call}])["content"] == "Refused."


def test_async_tools_overlap_and_plain_ones_do_not():
    meeting, log = asyncio.Barrier(2), []

    async def meet():
        await asyncio.wait_for(meeting.wait(), 30)

    def note(n):
        log.append(n)
        time.sleep(0.01)
        log.append(n)

    calls = [*[FunctionCall.of("meet")] * 2, *(FunctionCall.of("note", n=n) for n in (1, 2))]
    user = proxy(function_map={"meet": meet, "note": note})
    result = asyncio.run(user.a_initiate_chat(bot(calls, "TERMINATE"), message="go"))
    assert (contents(result)[2].split(), log) == (["None"] * 4, [1, 1, 2, 2])


def test_only_the_newest_code_within_reach_runs():
    heard = [{"role": "user", "content": it} for it in (py("old()"), py("new()"), "Looks good.")]
    automatic = executor()
    short = proxy(code_execution_config={"executor": Recorder(), "last_n_messages": 1})
    report = automatic.generate_reply(heard)
    automatic.generate_reply([*heard, {"role": "user", "content": report}])
    assert short.generate_reply(heard) == ""
    assert (automatic.code_executor.ran, short.code_executor.ran) == (["new()"], [])


def test_the_sandbox_lasts_for_the_chat_and_no_longer(native):
    look = "```sh\ncat /tmp/mark\n```"
    user = proxy(code_execution_config=native)
    assistant = bot("```sh\necho kept > /tmp/mark\n```", look, "TERMINATE", look, "TERMINATE")
    first, second = (user.initiate_chat(assistant, message="go") for _ in range(2))
    assert contents(first)[4] == "exitcode: 0 (execution succeeded)\nCode output: \nkept\n"
    assert contents(second)[2].startswith("exitcode: 1 (execution failed)")


def test_overrides_of_the_older_code_methods_are_heard():
    user, heard = executor(), [{"content": f"{py('a()')}\n{py('rmtree()')}\n{py('b()')}"}]
    stock = user.run_code
    user.run_code = lambda code, **how: (1, "No.", None) if "rm" in code else stock(code, **how)
    assert user.generate_reply(heard) == "exitcode: 1 (execution failed)\nCode output: \ndone\nNo."
    user.execute_code_blocks = lambda blocks: (0, blocks[0][0])
    assert user.generate_reply(heard).endswith("Code output: python")
    assert user.code_executor.ran == ["a()"]
