import asyncio

from sandloop import AssistantAgent, OpenAIChatCompletionClient, TextMessage
from tests.rig.model_server import ModelServer, Reply

SCRIPT = "```python\nprint(1)\n```"


def converse(server, *tasks, **options):
    async def main():
        async with OpenAIChatCompletionClient("m", base_url=server.base_url) as client:
            agent = AssistantAgent("helper", client, **options)
            return [[item async for item in agent.run_stream(task=task)] for task in tasks]

    return asyncio.run(main())


def test_streams_its_reply_and_remembers_it():
    with ModelServer(["one two", "three"]) as server:
        first, _ = converse(server, "a", "b", system_message="Be brief.")
    chunks = [it.content for it in first[:-1] if it.type == "ModelClientStreamingChunkEvent"]
    assert len(chunks) > 1
    assert "".join(chunks) == first[-1].messages[-1].content == "one two"
    assert [(turn["role"], turn["content"]) for turn in server.requests[1]["messages"]] == [
        ("system", "Be brief."),
        ("user", "a"),
        ("assistant", "one two"),
        ("user", "b"),
    ]


def test_roles_alternate():
    task = [TextMessage(source="user", content="a"), TextMessage(source="user", content="b")]
    with ModelServer(["ok"]) as server:
        converse(server, task, system_message=None)
    assert server.requests[0]["messages"] == [{"role": "user", "content": "a\n\nb"}]


def test_the_model_is_told_who_said_what():
    task = [TextMessage(source="x", content="a"), TextMessage(source="y", content="b")]
    with ModelServer(["ok"]) as server:
        converse(server, task, system_message=None)
    assert [turn["content"] for turn in server.requests[0]["messages"]] == ["x: a", "y: b"]


def test_stops_a_model_that_rambles_after_its_code():
    with ModelServer([Reply(f"{SCRIPT}\n" + "It prints 2. " * 50, hang=True)]) as server:
        (items,) = converse(server, "go", stop_after_code=True)
        assert server.client_left.wait(10)
    assert items[-1].messages[-1].content == SCRIPT


def test_waits_for_the_script_behind_a_shell_block():
    reply = "```sh\nmkdir out\n```\n" + "Some words. " * 50 + f"\n{SCRIPT}"
    with ModelServer([reply]) as server:
        (items,) = converse(server, "go", stop_after_code=True)
    assert items[-1].messages[-1].content == reply
