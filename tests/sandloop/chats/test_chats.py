import asyncio
import inspect
import json
import threading

import pytest

from sandloop import (
    Agent,
    AssistantAgent,
    ConfigurationError,
    ConversableAgent,
    CreateResult,
    LLMAgent,
    MessageReceivedEvent,
    Usage,
    UserProxyAgent,
    gather_usage_summary,
    watch_chats,
)
from tests.rig.model_server import Call, ModelServer, Reply, Response
from tests.sandloop.chats.cast import bot, contents, executor, parrot, proxy


def test_roles_are_relative_to_the_owner_of_the_history():
    user, assistant = proxy(), bot("Hi. TERMINATE")
    result = user.initiate_chat(assistant, message="Hello")
    assert json.loads(json.dumps(result.chat_history)) == [
        {"content": "Hello", "role": "assistant", "name": "user"},
        {"content": "Hi. TERMINATE", "role": "user", "name": "bot"},
    ]
    assert [it["role"] for it in assistant.chat_messages[user]] == ["user", "assistant"]
    assert result.summary == "Hi. "
    assert isinstance(user, Agent) and isinstance(assistant, LLMAgent)


@pytest.mark.parametrize("start", ["initiate_chat", "send"])
def test_the_stack_does_not_grow_with_the_chat(start):
    depths = set()

    async def note(recipient, messages, sender, config):
        frame, depth = inspect.currentframe(), 0
        while frame := frame.f_back:
            depth += 1
        depths.add(depth)
        return False, None

    a, b = (parrot(name, max_consecutive_auto_reply=1500) for name in "ab")
    b.register_reply(a, note)
    if start == "send":
        a.reply_at_receive[b] = b.reply_at_receive[a] = True
        a.send("go", b, request_reply=True, silent=True)
    else:
        a.initiate_chat(b, message="go", silent=True)
    assert (len(a.chat_messages[b]), len(depths)) == (3001, 1)


def test_outside_a_chat_a_reply_comes_only_on_request():
    a, b = parrot("a"), parrot("b")
    a.send("one", b)
    a.send("two", b, request_reply=True)
    assert [it["content"] for it in a.chat_messages[b]] == ["one", "two", "b"]


def test_send_carries_on_a_finished_chat_but_not_one_with_max_turns():
    user, assistant = proxy(), bot("TERMINATE", "More. TERMINATE", "Once.")
    first = user.initiate_chat(assistant, message="a")
    user.send("b", assistant)
    second = user.initiate_chat(assistant, message="c", max_turns=1)
    user.send("d", assistant)
    assert contents(first) == ["a", "TERMINATE", "b", "More. TERMINATE"]
    assert contents(second) == ["c", "Once.", "d"]


def test_agents_may_share_a_name_or_chat_with_themselves():
    a, b = parrot("twin", "x"), parrot("twin", "y")
    assert contents(a.initiate_chat(b, message="go", max_turns=2)) == ["go", "y", "x", "y"]
    assert len(a.initiate_chat(a, message="go", max_turns=1).chat_history) == 4


def test_last_message_and_clear_history():
    a, b, c = map(parrot, "abc")
    assert a.last_message() is None
    a.send({"tool_calls": [{"id": "1", "function": {"name": "f", "arguments": "{}"}}]}, b, True)
    a.clear_history(nr_messages_to_preserve=1)
    assert [(it["role"], it["content"][:6]) for it in a.chat_messages[b]] == [
        ("assistant", ""),
        ("tool", "Error:"),
    ]
    with pytest.raises(KeyError, match="no chat with c"):
        a.last_message(c)
    a.send("hi", c)
    with pytest.raises(ValueError, match="several peers"):
        a.last_message()
    a.reset()
    assert not a.chat_messages


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("form", ["plain", "async"])
def test_overrides_of_either_form_are_honoured_in_either_kind_of_chat(form, is_async):
    seen = []

    class Plain(ConversableAgent):
        def send(self, message, recipient, request_reply=None, silent=False):
            super().send(message.upper(), recipient, request_reply, silent)

        def receive(self, message, sender, request_reply=None, silent=False):
            seen.append(message)
            super().receive(message, sender, request_reply, silent)

        def generate_reply(self, messages=None, sender=None, **options):
            return super().generate_reply(messages, sender, **options) + "!"

        def get_human_input(self, prompt):
            return ""

    class Async(ConversableAgent):
        async def a_send(self, message, recipient, request_reply=None, silent=False):
            await super().a_send(message.upper(), recipient, request_reply, silent)

        async def a_receive(self, message, sender, request_reply=None, silent=False):
            seen.append(message)
            await super().a_receive(message, sender, request_reply, silent)

        async def a_generate_reply(self, messages=None, sender=None, **options):
            return await super().a_generate_reply(messages, sender, **options) + "!"

        async def a_get_human_input(self, prompt):
            return ""

    kind = Plain if form == "plain" else Async
    a, b = parrot("a"), kind("b", human_input_mode="ALWAYS", default_auto_reply="b")
    options = {"message": "go", "max_turns": 2}
    if is_async:
        result = asyncio.run(a.a_initiate_chat(b, **options))
    else:
        result = a.initiate_chat(b, **options)
    assert (contents(result), seen) == (["go", "B!", "a", "B!"], ["go", "a"])


def test_plain_callbacks_run_on_the_callers_thread_and_may_start_chats(monkeypatch, capsys):
    threads, shown = set(), []

    class Watched(ConversableAgent):
        def _process_received_message(self, message, sender, silent):
            threads.add(threading.current_thread())
            super()._process_received_message(message, sender, silent)

    def consult(recipient, messages, sender, config):
        threads.add(threading.current_thread())
        return True, recipient.initiate_chat(parrot("oracle"), message="?", max_turns=1).summary

    monkeypatch.setattr(
        ConversableAgent, "_print_received_message", lambda _, it, sender: shown.append(it)
    )
    b = parrot("b", kind=Watched)
    b.register_reply("a", consult)
    assert contents(parrot("a").initiate_chat(b, message="go", max_turns=1)) == ["go", "oracle"]
    assert threads == {threading.current_thread()}
    assert shown == ["go", "?", "oracle", "oracle"]
    assert "(to" not in capsys.readouterr().out


def test_with_nothing_overridden_no_turn_leaves_the_loop(monkeypatch):
    monkeypatch.setattr(asyncio, "to_thread", None)
    result = asyncio.run(parrot("a").a_initiate_chat(bot("x", "y"), message="go", max_turns=2))
    assert contents(result) == ["go", "x", "a", "y"]


def test_a_foreign_agent_that_replies_from_within_receive():
    class Echo:
        name = description = "echo"

        def receive(self, message, sender, request_reply=None, silent=False):
            sender.receive(f"{message}?", self)

    result = parrot("a").initiate_chat(Echo(), message="go", max_turns=2)
    assert contents(result) == ["go", "go?", "a", "a?"]


def test_the_transcript_is_the_familiar_one_and_inert(capsys):
    user = proxy("us\x1b[2Jer", function_map={"f": lambda: "4\x07"})
    with ModelServer([Call("f", {}), "TERMINATE"]) as server:
        assistant = AssistantAgent("bot", llm_config={"model": "m", "base_url": server.base_url})
        user.initiate_chat(assistant, message="Hello")
    out, call_id = capsys.readouterr().out, user.chat_messages[assistant][1]["tool_calls"][0]["id"]
    assert out.startswith(f"us\ufffd[2Jer (to bot):\n\nHello\n\n{'-' * 80}\nbot (to ")
    assert f"***** Suggested tool call ({call_id}): f *****" in out
    assert f"***** Response from calling tool ({call_id}) *****\n4\ufffd\n" in out
    assert ">>>>>>>> EXECUTING FUNCTION f..." in out


def test_a_listener_takes_the_place_of_the_console(capsys):
    events = []
    with watch_chats(events.append):
        parrot("a").initiate_chat(parrot("b"), message="go", max_turns=1)
    parrot("a").initiate_chat(parrot("b"), message="go", max_turns=1, silent=True)
    messages = [it for it in events if isinstance(it, MessageReceivedEvent)]
    assert [(it.source, it.message["content"]) for it in messages] == [("a", "go"), ("b", "b")]
    assert "max_turns=1" in events[-1].reason
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        (lambda: ConversableAgent("a", system_mesage="x"), "Did you mean 'system_message'"),
        (lambda: AssistantAgent("a", llm_confg={}), "Did you mean 'llm_config'"),
        (lambda: AssistantAgent("a", tools=[print]), "`tools` needs a `model_client`"),
        (lambda: AssistantAgent("a", llm_config={}), "names no model"),
        (lambda: AssistantAgent("a", {"model": "m"}), "`system_message` must be text"),
        (lambda: UserProxyAgent("a", human_input_mode="NEVR"), "Did you mean 'NEVER'"),
        (lambda: UserProxyAgent("a", code_execution_config={"workdir": "x"}), "'workdir'"),
        (lambda: proxy(code_execution_config={"last_n_messages": "2"}), "last_n_messages"),
        (lambda: proxy(max_consecutive_auto_reply=-1), "max_consecutive_auto_reply"),
        (lambda: proxy().initiate_chat(bot(), message="x", max_turn=1), "mean 'max_turns'"),
        (lambda: proxy().initiate_chat(bot(), message=str, max_turn=1), "mean 'max_turns'"),
        (lambda: proxy().initiate_chat(bot(), message="x", problem="y"), "'problem'"),
        (lambda: proxy().initiate_chat(bot(), message="x", summary_method="last"), "'last_msg'"),
        (lambda: proxy().initiate_chat(bot(), message="x", summary_args={"promt": ""}), "'promt'"),
        (lambda: proxy().initiate_chat(bot(), "Hello"), "as `message=`"),
        (lambda: proxy().initiate_chat("bot", message="x"), "Only an agent"),
        (lambda: proxy().initiate_chat(bot(), message=4), "not int"),
        (lambda: proxy().send({"role": "user"}, bot()), "neither `content` nor"),
        (lambda: proxy().register_hook("before_send", print), "no hook 'before_send'"),
        (lambda: proxy().generate_reply(), "needs `messages`"),
    ],
)
def test_a_mistake_is_named(mistake, named):
    with pytest.raises(ConfigurationError, match=named):
        mistake()


def test_keywords_that_tutorials_pass_are_taken(capsys):
    def opening(sender, recipient, context):
        return f"{context['problem']} {context['n_results']}"

    user = proxy()
    asked = user.initiate_chat(bot("TERMINATE"), message=opening, problem="Why", n_results=3)
    stray = user.initiate_chat(bot("TERMINATE"), message="x", llm_config={}, default_auto_reply="")
    assert (contents(asked)[0], contents(stray)[0]) == ("Why 3", "x")
    assert "`llm_config` has no effect" in capsys.readouterr().out


def test_usage_covers_both_agents_until_they_are_reset(capsys):
    with ModelServer(["one two"]) as server:
        config = {"model": "m", "base_url": server.base_url, "price": [0, 1000]}
        a, b = (AssistantAgent(name, "", config) for name in "ab")
        result = a.initiate_chat(b, message="go", max_turns=2, silent=True)
    assert result.cost["usage_including_cached_inference"]["total_cost"] == 6
    assert b.get_total_usage()["m"]["completion_tokens"] == 4
    b.print_usage_summary()
    assert "$4.0" in capsys.readouterr().out
    b.reset()
    assert b.get_actual_usage() is None
    assert gather_usage_summary([a, b])["usage_excluding_cached_inference"]["total_cost"] == 2


def test_a_chat_too_long_for_the_model_keeps_the_task_and_the_newest_turns():
    def answer(request):
        if sum(len(it["content"]) for it in request["messages"]) > 4000:
            return Response.error(400, "too long", code="context_length_exceeded")
        return Reply(f"{len(server.requests)} " + "x" * 900)

    with ModelServer([answer]) as server:
        assistant = AssistantAgent("bot", "Rules.", {"model": "m", "base_url": server.base_url})
        result = parrot("a").initiate_chat(assistant, message="Task.", max_turns=8, silent=True)
    sent = [it["content"] for it in server.requests[-1]["messages"]]
    assert len(result.chat_history) == 16
    assert (sent[0], sent[1][:5], sent[-2:]) == ("Rules.", "Task.", contents(result)[-3:-1])


def test_a_chat_that_never_waits_can_be_cancelled():
    a, b = (parrot(name, max_consecutive_auto_reply=10**9) for name in "ab")
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(a.a_initiate_chat(b, message="go", silent=True), 0.02))


def test_a_server_that_drops_the_start_in_silence_is_noticed_within_one_chat_only():
    def counted(n):
        usage = Usage(prompt_tokens=600 + (n > 2))
        return CreateResult(content=f"{n} " + "x" * 900, finish_reason="stop", usage=usage)

    user, assistant = parrot("a"), bot(*map(counted, range(9)), system_message="Rules.")
    for length in (1, 3000):
        user.initiate_chat(assistant, message="y" * length, max_turns=1, silent=True)
    assert len(assistant.client.requests) == 2
    user.initiate_chat(assistant, message="Task.", max_turns=3, silent=True)
    cut, again = assistant.client.requests[-2:]
    assert (len(cut), len(again)) == (6, 3)
    assert [it["content"] for it in again] == ["Rules.", "Task.", "a"]


def test_a_page_is_drawn_on_the_thread_of_an_async_chat():
    threads = []

    class Drawing(ConversableAgent):
        def _process_received_message(self, message, sender, silent):
            threads.append(threading.current_thread())
            super()._process_received_message(message, sender, silent)

    asyncio.run(proxy().a_initiate_chat(parrot("b", kind=Drawing), message="go", max_turns=1))
    assert threads == [threading.current_thread()]


@pytest.mark.parametrize("first", [Call("f"), "```python\nprint(1)\n```"])
def test_output_that_is_too_long_for_the_model_is_sent_without_its_middle(first):
    def answer(request):
        if len(output := request["messages"][-1]["content"]) > 4000:
            return Response.error(400, "too long", code="context_length_exceeded")
        return output[-3:]

    output = "z" * 6000 + "end"
    user = executor(function_map={"f": lambda: output})
    user.execute_code_blocks = lambda blocks: (0, output)
    with ModelServer([first, answer]) as server:
        assistant = AssistantAgent("bot", "Rules.", {"model": "m", "base_url": server.base_url})
        result = user.initiate_chat(assistant, message="Task.", max_turns=2, silent=True)
    assert result.summary == "end"
    assert output in contents(result)[2]
