"""Agents of AutoGen 0.2's form in teams, and those of 0.6's in chats."""

import asyncio
import json

from sandloop import (
    AssistantAgent,
    BaseChatAgent,
    CodeExecutorAgent,
    CreateResult,
    FunctionCall,
    GroupChat,
    GroupChatManager,
    Response,
    RoundRobinGroupChat,
    ScriptedModel,
    SelectorGroupChat,
    TextMessage,
    Usage,
    UserProxyAgent,
)
from tests.sandloop.chats.cast import Recorder, bot, contents, executor, parrot, proxy, py


def said(team, task="go"):
    result = asyncio.run(team.run(task=task))
    return [it.content for it in result.messages if isinstance(it, TextMessage)]


def test_a_client_agent_runs_its_own_tools_in_a_chat_and_forgets_with_the_history():
    def add(a: int, b: int) -> int:
        return a + b

    model = ScriptedModel([FunctionCall.of("add", a=1, b=2), "Three.", "Afresh."])
    user, assistant = parrot("user"), AssistantAgent("bot", model, tools=[add], system_message=None)
    result = user.initiate_chat(assistant, message="go", max_turns=2)
    user.initiate_chat(assistant, message="again", max_turns=1)
    assert contents(result) == ["go", "3", "user", "Three."]
    assert [it["role"] for it in model.requests[1]] == ["user", "assistant", "tool", "user"]
    assert [it["content"] for it in model.requests[2]] == ["again"]


def test_any_agent_of_a_team_can_join_a_group():
    class Counter(BaseChatAgent):
        async def on_messages(self, messages, cancellation_token):
            return Response(chat_message=TextMessage(source=self.name, content=str(len(messages))))

    recorder = Recorder()
    agents = [bot(name="a"), Counter("b"), CodeExecutorAgent("x", recorder)]
    group = GroupChat(agents, [], 4, speaker_selection_method=lambda _, it: order.pop(0))
    order = [agents[1], agents[2], agents[1]]
    agents[0].initiate_chat(GroupChatManager(group), message=py("print(1)"))
    assert [it["content"] for it in group.messages[1::2]] == ["1", "1"]
    assert recorder.ran == ["print(1)"]


def test_a_plain_user_proxy_only_asks_in_a_team(typed):
    typed("")
    team = RoundRobinGroupChat([bot(py("print(1)")), UserProxyAgent("person")], max_turns=2)
    assert said(team)[-1] == ""
    person = UserProxyAgent("person", input_func=lambda prompt: "typed")
    assert contents(parrot("a").initiate_chat(person, message="go", max_turns=1))[1] == "typed"
    assert person.code_executor is None


def test_a_team_of_chat_agents_calls_tools_and_is_saved_and_loaded():
    def team(*replies):
        caller, runner = bot(*replies), proxy("runner", function_map={"f": lambda: 7})
        return caller, RoundRobinGroupChat([caller, runner], max_turns=1)

    _, first = team(FunctionCall.of("f"))
    assert said(first) == ["go", "Calls f({})"]
    caller, second = team("Seven.")
    asyncio.run(second.load_state(json.loads(json.dumps(asyncio.run(first.save_state())))))
    assert said(second, None) + said(second, None) == ["7", "Seven."]
    assert [it["role"] for it in caller.client.requests[0]][1:] == ["user", "assistant", "tool"]


def test_alone_it_runs_the_tools_that_it_has():
    agent = bot(FunctionCall.of("f"), "Seven.", function_map={"f": lambda: 7})
    result = asyncio.run(agent.run(task="go"))
    assert [it.type for it in result.messages][1:3] == [
        *("ToolCallRequestEvent", "ToolCallExecutionEvent")
    ]
    assert result.messages[-1].content == "Seven."
    assert result.messages[-1].models_usage.completion_tokens > 0


def test_a_selector_skips_an_idle_executor():
    runner = executor("runner")
    team = SelectorGroupChat([runner, bot(py("print(1)"))], ScriptedModel([]), max_turns=2)
    assert said(team)[-1].startswith("exitcode: 0")


def test_a_members_sandbox_lasts_for_the_run(native):
    look = "```sh\ncat /tmp/mark\n```"
    coder = bot("```sh\necho kept > /tmp/mark\n```", look, look, look)
    team = RoundRobinGroupChat([coder, proxy("runner", code_execution_config=native)], max_turns=4)
    assert said(team)[-1].endswith("kept\n")
    assert said(team)[-1].startswith("exitcode: 1")


def test_a_client_agent_sees_pictures_and_is_asked_again_for_code_that_was_cut_off():
    cut = CreateResult(content="```python\nprint(", finish_reason="length", usage=Usage())
    model, picture = ScriptedModel([cut, "A dot."]), {"url": "data:image/png;base64,iVBORw0KGgo="}
    parts = [{"type": "text", "text": "What?"}, {"type": "image_url", "image_url": picture}]
    assistant = AssistantAgent("bot", model)
    result = proxy().initiate_chat(assistant, message={"content": parts}, max_turns=1)
    assert result.summary == "A dot."
    assert model.requests[0][-1]["content"][1]["image_url"]["url"] == picture["url"]
