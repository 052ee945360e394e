"""Running a model's call. Its mistakes, and the tool's, go back to it as results."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sandloop_executor.bridge import call_back
from sandloop_executor.options import unknown

from ..cancellation import CancellationToken, cancellable
from ..models import FunctionCall, FunctionExecutionResult
from .function_tool import FunctionTool
from .signature import BadArguments


async def run_call(
    tools: Mapping[str, FunctionTool | Callable[..., Any]],
    call: FunctionCall,
    cancellation_token: CancellationToken | None = None,
) -> FunctionExecutionResult:
    """The call's result. One that failed has `is_error`, and content that starts `Error: `.

    A bare function gets the arguments unchecked, and its result is `str` of what it returns.
    """
    result = partial(FunctionExecutionResult, name=call.name, call_id=call.id)
    if (tool := tools.get(call.name)) is None:
        fault = unknown("tool", call.name[:64], tools) if tools else "There are no tools here."
        return result(f"Error: {fault}", is_error=True)
    try:
        arguments = _parsed(call.arguments)
        if isinstance(tool, FunctionTool):
            value = await tool.run_json(arguments, cancellation_token)
            return result(tool.return_value_as_string(value))
        for name in arguments.keys() & (tool.keywords if isinstance(tool, partial) else ()):
            raise BadArguments(f"There is no parameter {name!r}.")
        value = await cancellable(call_back(partial(tool, **arguments)), cancellation_token)
        return result(str(value))
    except BadArguments as problem:
        return result(f"Error: {call.name} was not run. {problem}", is_error=True)
    except Exception as error:
        # A KeyError's text is the bare key, which explains nothing.
        said = repr(error) if isinstance(error, KeyError) or not str(error) else str(error)
        return result(f"Error: {said}", is_error=True)


def _parsed(text: str) -> dict[str, Any]:
    try:
        # Servers give "" for a call with no arguments, and models put real line breaks in strings.
        arguments = json.loads(text.strip() or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        raise BadArguments(f"Its arguments are not valid JSON ({error}).") from None
    if not isinstance(arguments, dict):
        raise BadArguments("Its arguments must be a JSON object, with a key for each parameter.")
    return arguments
