"""What AutoGen 0.6's programs use beside agents, teams and conditions."""

import asyncio
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import sandloop
from sandloop import (
    AgentTool,
    ConfigurationError,
    Event,
    FunctionCall,
    ListMemory,
    MemoryContent,
    RoundRobinGroupChat,
    TeamTool,
    TextMentionTermination,
)
from sandloop.absent import _INSTEAD
from tests.sandloop.teams.members import Echo, assistant, in_a_loop


@in_a_loop
async def test_a_memory_is_told_once_a_turn_and_can_be_forgotten():
    memory = ListMemory()
    await memory.add(MemoryContent(content="Say DONE in metric", mime_type="text/plain"))
    agent = assistant("a", "Hello", memory=[memory], system_message="Be brief.")
    team = RoundRobinGroupChat([agent], TextMentionTermination("DONE"), max_turns=2)
    result = await team.run(task="go")
    assert [it.type for it in result.messages[1:]] == ["MemoryQueryEvent", "ModelReply"] * 2
    assert Event.load(result.messages[1].dump()) == result.messages[1]
    assert str(agent.client.requests[-1]).count("in metric") == 1
    await memory.clear()
    await team.run()
    assert "in metric" not in str([agent.client.requests[-1], await team.save_state()])


@in_a_loop
async def test_agents_and_teams_are_tools_even_when_called_at_once():
    team = RoundRobinGroupChat([Echo("a"), Echo("b")], max_turns=2)
    tools = [TeamTool(team, "team", "Talks."), AgentTool(Echo("c"), True)]
    names = ("team", "team", "c")
    calls = [
        FunctionCall(id=str(n), name=it, arguments='{"task": "go"}') for n, it in enumerate(names)
    ]
    result = await assistant("boss", calls, tools=tools).run(task="go")
    gave = [it.content for it in result.messages[-1].results]
    assert gave == ["a: a 1\n\nb: b 1", "a: a 2\n\nb: b 2", "c 1"]


def test_what_is_absent_says_what_to_use():
    with pytest.raises(ConfigurationError, match="Give `tools`"):
        assistant("a", "Hello", workbench=object())
    with pytest.raises(ConfigurationError, match="team file"):
        RoundRobinGroupChat([Echo("a")]).dump_component()
    page = (Path(__file__).parents[3] / "docs/autogen.md").read_text("utf-8")
    for name in " ".join(_INSTEAD).split():
        assert f"`{name}`" in page and name not in sandloop.__all__


ASKS = """
import asyncio, signal, sandloop as s
signal.signal(signal.SIGINT, signal.default_int_handler)

async def main():
    until = s.TimeoutTermination(0.01)
    await s.RoundRobinGroupChat([s.UserProxyAgent("a")], until).run(task="go")
    await s.Console(s.UserProxyAgent("b").run_stream(task="\\N{SNOWMAN}"))
    await s.UserProxyAgent("c", input_func=lambda _: input("Last: ")).run(task="go")

asyncio.run(main())
"""


def test_a_line_goes_to_the_open_question_and_ctrl_c_ends_the_wait(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", ASKS], bufsize=0, **pipes) as program:

        def read_up_to(end):
            shown = b""
            while not shown.endswith(end):
                byte = program.stdout.read(1)
                assert byte, program.stderr.read()
                shown += byte
            return shown

        read_up_to(b"?\nYour reply: ")
        program.stdin.write(b"Fine\n")
        assert b"(b) ----------\nFine\n" in read_up_to(b"Last: ")
        program.send_signal(signal.SIGINT)
        assert program.wait(30) == -signal.SIGINT


def test_an_agent_as_a_tool_serves_one_event_loop_after_another():
    async def both():
        return await asyncio.gather(tool.func("x"), tool.func("y"))

    tool = AgentTool(Echo("a"), True)
    assert [asyncio.run(both()) for _ in range(2)] == [["a 1", "a 2"], ["a 3", "a 4"]]
