"""An assistant's tools and handoffs, and the replies that come of calling them."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sandloop_executor.errors import ConfigurationError

from ..cancellation import CancellationToken
from ..events import HandoffMessage, TextMessage, ToolCallRequestEvent, ToolCallSummaryMessage
from ..models import FunctionCall, FunctionExecutionResult
from ..tools import FunctionTool, run_call
from .handoff import Handoff

Tool = FunctionTool | Callable[..., Any]
SummaryFormatter = Callable[[FunctionCall, FunctionExecutionResult], str]


class Toolbox:
    def __init__(
        self,
        tools: Iterable[Tool],
        handoffs: Iterable[Handoff | str],
        summary_format: str,
        formatter: SummaryFormatter | None,
    ) -> None:
        if isinstance(handoffs, str) or callable(tools):
            raise ConfigurationError("`tools` and `handoffs` are lists. Put brackets around one.")
        ways_on = [it if isinstance(it, Handoff) else Handoff(it) for it in handoffs]
        self.handoffs = {handoff.name: handoff for handoff in ways_on}
        self._tools: dict[str, FunctionTool] = {}
        for given in [*tools, *(handoff.as_tool() for handoff in ways_on)]:
            tool = given if isinstance(given, FunctionTool) else FunctionTool(given)
            if tool.name in self._tools:
                raise ConfigurationError(
                    f"Two tools or handoffs are named {tool.name}. Give each its own name."
                )
            self._tools[tool.name] = tool
        self.schemas = [tool.schema for tool in self._tools.values()]
        self.size = len(str(self.schemas)) if self.schemas else 0
        self._format = formatter or _formatter(summary_format)

    async def run(self, calls: Sequence[FunctionCall]) -> list[FunctionExecutionResult]:
        """All at once. A tool that takes a `cancellation_token` hears if the turn is cut short."""
        token = CancellationToken()
        try:
            return await asyncio.gather(*(run_call(self._tools, call, token) for call in calls))
        except asyncio.CancelledError:
            token.cancel()
            raise

    def handoff(
        self, request: ToolCallRequestEvent, results: Sequence[FunctionExecutionResult]
    ) -> HandoffMessage | None:
        """The first that was called for, with what else the next speaker should know."""
        taken = next((self.handoffs[it.name] for it in results if it.name in self.handoffs), None)
        if taken is None:
            return None
        context = [
            TextMessage(source=it.name, content=f"{it.name}({call.arguments}) gave: {it.content}")
            for call, it in zip(request.content, results, strict=True)
            if it.name not in self.handoffs
        ]
        if request.thought:
            context.insert(0, TextMessage(source=request.source, content=request.thought))
        return HandoffMessage(
            source=request.source, content=taken.message, target=taken.target, context=context
        )

    def summary(
        self, request: ToolCallRequestEvent, results: list[FunctionExecutionResult]
    ) -> ToolCallSummaryMessage:
        content = "\n".join(map(self._format, request.content, results))
        return ToolCallSummaryMessage(
            source=request.source, content=content, tool_calls=request.content, results=results
        )


def _formatter(template: str) -> SummaryFormatter:
    def line(call: FunctionCall, it: FunctionExecutionResult) -> str:
        return template.format(
            tool_name=call.name, arguments=call.arguments, result=it.content, is_error=it.is_error
        )

    try:
        line(FunctionCall("", "", ""), FunctionExecutionResult("", "", ""))
    except (LookupError, ValueError, AttributeError) as error:
        raise ConfigurationError(
            f"`tool_call_summary_format` cannot be filled in ({error}). "
            "It may use {tool_name}, {arguments}, {result} and {is_error}."
        ) from None
    return line
