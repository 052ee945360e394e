import asyncio
import json

import pytest

from sandloop import (
    ApprovalResponse,
    CodeExecutorAgent,
    GroupChat,
    GroupChatManager,
    RoundRobinGroupChat,
    UserProxyAgent,
)
from tests.sandloop.chats.cast import Recorder, bot, executor, parrot, proxy, py

CODE = "print(1)\nwipe()"


def person(runs_code):
    return (executor if runs_code else proxy)("me", human_input_mode="ALWAYS")


def manager_of(*members):
    group = GroupChat(
        [*members], max_round=len(members) + 1, speaker_selection_method="round_robin"
    )
    return GroupChatManager(group)


def in_a_group(*members):
    manager = manager_of(*members)
    proxy("opener").initiate_chat(manager, message="Go.", silent=True)
    return manager


def in_a_team(*members):
    asyncio.run(RoundRobinGroupChat(members, max_turns=len(members)).run(task="Go."))


@pytest.fixture(params=[in_a_group, in_a_team])
def converse(request):
    return request.param


@pytest.fixture(params=["0.2", "0.6"])
def runner(request):
    return executor("box") if request.param == "0.2" else CodeExecutorAgent("box", Recorder())


@pytest.mark.parametrize(
    ("runs_code", "answer", "runs"),
    [
        (True, "Explain it first.", False),
        (True, "Yes, but leave out the wipe.", False),
        (True, "Yes, go ahead.", True),
        (False, "No.", False),
        (False, "Please do not run that", False),
        (False, "No problem that I can see.", True),
    ],
)
def test_a_persons_answer_binds_another_executor(converse, runner, typed, runs_code, answer, runs):
    typed(answer)
    converse(bot(py(CODE)), person(runs_code), runner)
    assert runner.code_executor.ran == [CODE] * runs


def test_so_does_an_executors_refusal(converse, runner):
    strict = CodeExecutorAgent(
        "strict", Recorder(), approval_func=lambda _: ApprovalResponse(False)
    )
    converse(bot(py(CODE)), strict, runner)
    assert runner.code_executor.ran == []


@pytest.mark.parametrize(
    ("speaker", "then", "ran"),
    [
        ("critic", py("import os\nwipe()"), ["import os\nwipe()"]),
        ("critic", py("wipe()"), []),
        ("bot", py(CODE), []),
        ("bot", py("print(1)"), ["print(1)"]),
        ("me", "yes", [CODE]),
        ("critic", "yes", []),
    ],
)
def test_what_may_run_after_a_refusal_that_was_saved(typed, speaker, then, ran):
    typed("no")
    saved = json.dumps(in_a_group(bot(py(CODE)), person(True)).groupchat.messages)
    box = executor("box")
    box.generate_reply([*json.loads(saved), {"role": "user", "name": speaker, "content": then}])
    assert box.code_executor.ran == ran


def test_an_agent_that_looks_back_does_not_run_what_its_person_declined(typed):
    typed("Why?", "", "exit")
    config = {"executor": Recorder(), "last_n_messages": 3}
    me = UserProxyAgent("me", code_execution_config=config)
    me.initiate_chat(bot(py(CODE), "Because.", "Well?"), message="Go.", silent=True)
    assert me.code_executor.ran == []


def test_an_executor_asks_again_about_code_that_it_was_refused():
    answers = iter(["n", "y"])
    box = CodeExecutorAgent("box", Recorder(), approve=True, input_func=lambda _: next(answers))
    asyncio.run(RoundRobinGroupChat([parrot("bot", py(CODE)), box], max_turns=4).run(task="Go."))
    assert box.code_executor.ran == [CODE]
