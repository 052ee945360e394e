import asyncio

import pytest

from sandloop import (
    ConfigurationError,
    GroupChat,
    GroupChatManager,
    InvalidCarryOverType,
    SenderRequired,
    initiate_chats,
)
from tests.sandloop.chats.cast import bot, contents, parrot, proxy


def chat(recipient, message="go", **more):
    return {"recipient": recipient, "message": message, "max_turns": 1, **more}


def test_the_recipients_model_reflects_on_its_history():
    user, assistant = bot(name="user"), bot("Four.", "It was four.")
    options = {"summary_method": "reflection_with_llm", "summary_prompt": "Sum up."}
    assert user.initiate_chat(**chat(assistant, **options)).summary == "It was four."
    assert assistant.client.requests[1][-1] == {"role": "system", "content": "Sum up."}
    with pytest.raises(AssertionError, match="needs a model"):
        proxy().initiate_chat(**chat(parrot("a"), **options))


def test_summaries_are_carried_over():
    user = proxy()
    queue = [
        chat(parrot("a"), carryover="Given."),
        chat(parrot("b"), summary_method=lambda sender, recipient, arguments: "B!"),
        chat(parrot("c"), carryover=["x"], finished_chat_indexes_to_exclude_from_carryover=[0]),
    ]
    results = user.initiate_chats(queue)
    openings = [contents(result)[0].removeprefix("go\nContext: \n") for result in results]
    assert openings == ["Given.", "a", "x\nB!"]
    assert user.get_chat_results(1) is results[1]
    assert queue[0]["carryover"] == "Given."


def test_a_queue_is_checked_before_it_starts():
    first = bot()
    with pytest.raises(SenderRequired, match="Chat 1"):
        initiate_chats([chat(first)])
    with pytest.raises(InvalidCarryOverType):
        proxy().initiate_chats([chat(first), chat(bot(), carryover=4)])
    with pytest.raises(ConfigurationError, match="'mesage'"):
        proxy().initiate_chats([chat(first), chat(bot(), mesage="x")])
    assert not first.chat_messages


def test_async_chats_wait_for_their_prerequisites():
    queue = [
        chat(parrot("c"), chat_id=3, prerequisites=[2, 1]),
        *(chat(parrot(name), chat_id=n) for n, name in enumerate("ab", 1)),
    ]
    results = asyncio.run(proxy().a_initiate_chats(queue))
    assert (results[3].chat_id, contents(results[3])[0]) == (3, "go\nContext: \nb\na")
    for needs, fault in (([3], "wait for each other"), ([9], "prerequisite 9")):
        queue[1]["prerequisites"] = needs
        with pytest.raises(ConfigurationError, match=fault):
            asyncio.run(proxy().a_initiate_chats(queue))


def test_the_last_nested_summary_is_the_reply():
    user, front, first, last = map(parrot, ["user", "front", "first", "last"])
    queue = [
        chat(first, None),
        chat(bot(), None),
        chat(last, lambda recipient, messages, sender, config: f"{recipient.name} {config}"),
    ]
    front.register_nested_chats(queue, trigger=user, config=7)
    assert contents(user.initiate_chat(**chat(front, "Why?"))) == ["Why?", "last"]
    assert first.chat_messages[front][0]["content"] == "Why?"
    assert last.chat_messages[front][0]["content"] == "front 7\nContext: \nfirst"


def test_a_group_as_the_inner_recipient_of_an_async_queue():
    group = GroupChat([parrot("a"), parrot("b")], [], 3, speaker_selection_method="round_robin")
    front = parrot("front")
    queue = [{"recipient": GroupChatManager(group), "chat_id": 1}]
    front.register_nested_chats(queue, trigger="user", use_async=True)
    asyncio.run(proxy().a_initiate_chat(**chat(front)))
    assert [it["content"] for it in group.messages] == ["go", "a", "b"]


def test_a_trigger_that_matches_the_inner_chat_is_refused():
    front = parrot("front")
    front.register_nested_chats([chat(parrot("inner"), max_turns=2)], trigger=lambda _: True)
    with pytest.raises(ConfigurationError, match="trigger must leave out"):
        proxy().initiate_chat(**chat(front))
