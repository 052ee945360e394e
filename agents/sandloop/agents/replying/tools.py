"""The steps of a reply that run a model's calls."""

import asyncio
from contextlib import nullcontext
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Any

from ...events import ToolCallExecutionEvent, ToolCallRequestEvent
from ...models import FunctionCall, FunctionExecutionResult
from ...tools import run_call
from ..chatting.messages import calls_in
from ..chatting.scene import scene_of
from ..forms import invoke, is_blocking, override_of
from ..protocols import Agent, Message
from .chain import Outcome, messages_for

if TYPE_CHECKING:
    from ..conversable import ConversableAgent


async def generate_tool_calls_reply(
    agent: "ConversableAgent",
    /,
    messages: list[Message] | None = None,
    sender: Agent | None = None,
    config: Any = None,
) -> Outcome:
    """Run the last message's tool calls. A failure is a result that starts `Error: `."""
    messages = messages_for(agent, messages, sender)
    if not messages or not messages[-1].get("tool_calls"):
        return False, None
    results = await _run_all(agent, calls_in({"tool_calls": messages[-1]["tool_calls"]}))
    return True, {
        "role": "tool",
        "tool_responses": [result.as_message() for result in results],
        "content": "\n\n".join(result.content for result in results),
    }


async def generate_function_call_reply(
    agent: "ConversableAgent",
    /,
    messages: list[Message] | None = None,
    sender: Agent | None = None,
    config: Any = None,
) -> Outcome:
    """The same for a legacy `function_call`."""
    messages = messages_for(agent, messages, sender)
    if not messages or not messages[-1].get("function_call"):
        return False, None
    (result,) = await _run_all(agent, calls_in(messages[-1])[:1])
    return True, _as_legacy(result)


async def execute_function(
    agent: "ConversableAgent", /, func_call: dict[str, Any], verbose: bool = False
) -> tuple[bool, Message]:
    """Run `{"name", "arguments"}`. Gives whether it succeeded, and its result as a message."""
    call = FunctionCall.from_tool_call({"function": func_call})
    result = await run_call(agent._tool_registry.runnable(), call)
    return not result.is_error, _as_legacy(result)


async def _run_all(
    agent: "ConversableAgent", calls: list[FunctionCall]
) -> list[FunctionExecutionResult]:
    """Only async tools in an async chat overlap: a plain one may not be safe across threads."""
    in_order, scene = asyncio.Lock(), scene_of(agent)

    async def run(call: FunctionCall) -> FunctionExecutionResult:
        overlaps = not is_blocking.get() and iscoroutinefunction(agent.function_map.get(call.name))
        async with nullcontext() if overlaps else in_order:
            return await _run(agent, call)

    scene.emit(ToolCallRequestEvent(source=agent.name, content=calls))
    results = await asyncio.gather(*map(run, calls))
    scene.emit(ToolCallExecutionEvent(source=agent.name, content=results))
    return results


async def _run(agent: "ConversableAgent", call: FunctionCall) -> FunctionExecutionResult:
    if not override_of(agent, "execute_function"):
        return await run_call(agent._tool_registry.runnable(), call)
    succeeded, message = await invoke(agent, "execute_function", call.as_tool_call()["function"])
    return FunctionExecutionResult(str(message.get("content")), call.name, call.id, not succeeded)


def _as_legacy(result: FunctionExecutionResult) -> Message:
    return {"name": result.name, "role": "function", "content": result.content}
